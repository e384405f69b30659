/// Which of a user's three databases, as it is stored. `DatabaseScope` is its public face.
package enum DatabaseKind: UInt8, CaseIterable, Sendable {
    case `private`, `public`, shared
}
