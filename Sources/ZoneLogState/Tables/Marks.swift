import ZoneLogStorage

/// The row of `applied` that only a node's copy has.
extension Tables {
    package func mark() throws -> LogPlace.Mark? {
        try transaction.value(for: AppliedKey.mark.bytes, in: .applied).map {
            try LogPlace.Mark(cluster: $0.integer(at: 0), hash: $0.integer(at: 8))
        }
    }

    package func place() throws -> LogPlace {
        try LogPlace(group: journal.end().group, mark: mark())
    }
}
