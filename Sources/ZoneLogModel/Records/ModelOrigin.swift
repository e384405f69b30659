import ZoneLogBytes

/// The version that a model was read from.
package final class ModelOrigin: Sendable {
    let record: Record
    /// A model may be saved, changed back and saved again, and then no longer differs from `record`.
    let savedKeys: Locked<Set<String>> = Locked([])

    /// Properties that are JSON text, as they encoded when they were read. Each reading of a set has an order of its own.
    let spellings: Locked<[String: Value]> = Locked([:])

    init(_ record: Record) {
        self.record = record
    }
}
