@_exported import ZoneLogBytes
@_exported import ZoneLogModel

/// The commits that stand or fall together, with everything settled: fields merged, cascades followed, times and IDs
/// chosen. Two stores that apply the same groups give the same answers.
package struct CommitGroup: Sendable {
    /// Groups are numbered 1, 2, 3… in their log, without gaps.
    package let number: Int
    package let commits: [PlannedCommit]

    package init(number: Int, commits: [PlannedCommit]) {
        (self.number, self.commits) = (number, commits)
    }

    /// Whether it ends an erasure or a purge. Any log that holds earlier groups then has to let go of them.
    package var erases: Bool {
        commits.contains {
            switch $0.content {
            case .erasure, .upkeep(.userErasure(_, .end)): true
            case .zone(let id, let event, _): event.kind == .purged && !id.isHidden
            default: false
            }
        }
    }
}

// `docs/storage-format.md` gives the layout.
extension CommitGroup {
    private static var version: UInt8 { 1 }

    package var encoded: ByteString {
        var body = ByteString()
        body.varint(number)
        for commit in commits {
            var content = ByteString()
            commit.content.encode(into: &content)
            body.fixed(commit.id)
            body.varint(commit.position ?? 0)
            body.counted(content)
        }
        var writer: ByteString = [Self.version]
        writer.counted(body)
        writer.fixed(XXH64.hash(writer))
        return writer
    }

    /// Reads one group, and leaves whatever follows it.
    /// - Throws: `storeDamaged` if it is cut short, changed or malformed, and `incompatibleStore` if it is newer.
    package init(from reader: inout ByteReader) throws {
        do {
            let start = reader.rest
            var (version, body) = (try reader.byte(), ByteReader(try reader.counted()))
            let checksum = XXH64.hash(try start.slice(from: 0, count: start.count - reader.rest.count))
            guard try reader.fixed64() == checksum else { throw MalformedBytes() }
            guard version == Self.version else {
                throw ZoneLogError(
                    .incompatibleStore, "A group of commits has the encoding \(version). Upgrade ZoneLog to apply it.")
            }
            var (number, commits): (Int, [PlannedCommit]) = (try body.position(), [])
            while !body.isAtEnd {
                let (id, position) = (try body.fixed64(), try body.position())
                let content = try PlannedCommit.Content(decoding: body.counted())
                commits.append(PlannedCommit(id: id, content: content, position: position > 0 ? position : nil))
            }
            self.init(number: number, commits: commits)
        } catch is MalformedBytes {
            throw ZoneLogError(.storeDamaged, "A group of commits is cut short, malformed or fails its checksum.")
        }
    }
}
