import ZoneLogBytes

/// The version that a model was read from.
package final class ModelOrigin: Sendable {
    let record: Record
    /// A model may be saved, changed back and saved again, and then no longer differs from `record`.
    let savedKeys: Locked<Set<String>> = Locked([])

    init(_ record: Record) {
        self.record = record
    }
}
