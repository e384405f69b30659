import ZoneLogStorage

extension Applier {
    package func set(_ mark: LogPlace.Mark?) throws {
        var row = ByteString()
        for number in [mark?.cluster, mark?.hash] { row.fixed(number ?? 0) }
        try transaction.set(mark == nil ? nil : row, for: AppliedKey.mark.bytes, in: .applied)
    }
}
