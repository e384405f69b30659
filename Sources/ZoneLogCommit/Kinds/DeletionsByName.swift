/// The deletions that end a commit, roughly in order of name. That is the quickest order in which to write their heads.
package struct DeletionsByName: Sendable {
    package let count: Int
    /// Side by side, so that going through them misses no cache.
    private let entries: ByteSlice

    package init(_ deletions: ArraySlice<PlannedEvent>) {
        // Eight bytes after what all the names start with are enough to bring neighbours together.
        let first = deletions.first?.record.header.name.buffer ?? ByteView.empty.buffer
        var (shared, size) = (first.count, 0)
        for event in deletions {
            let name = event.record.header.name.buffer
            shared = (0..<shared).first { $0 >= name.count || name[$0] != first[$0] } ?? shared
            size += name.count + 12
        }
        var order = deletions.indices.map { index in
            let name = deletions[index].record.header.name.buffer
            return (
                start: (shared..<shared + 8).reduce(UInt64(0)) { $0 << 8 | UInt64($1 < name.count ? name[$1] : 0) },
                index: index
            )
        }
        order.sort { $0.start < $1.start }
        var writer = ByteString(capacity: size)
        for (_, index) in order {
            let event = deletions[index]
            writer.counted(event.record.header.name)
            for number in [index - deletions.startIndex, event.sequence, event.lineage?.marker ?? 0] {
                writer.varint(number)
            }
        }
        (count, entries) = (deletions.count, writer.finish())
    }

    /// - Parameter body: Gets each one's place among the deletions, and the head that it makes.
    package func forEachHead(_ body: (_ name: ByteView, _ place: Int, Head) throws -> Void) throws {
        var reader = ByteReader(entries.view)
        while !reader.isAtEnd {
            let (name, place, sequence, marker) = try (
                reader.counted(), reader.varint(), reader.varint(), reader.varint()
            )
            try body(name, place, Head(sequence: sequence, isDeletion: true, marker: marker == 0 ? nil : marker))
        }
        withExtendedLifetime(entries) {}
    }
}
