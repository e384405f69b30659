#if Fuzzing
import Foundation
import ZoneLog
import ZoneLogBytes
import ZoneLogCommit
import ZoneLogStorage
import ZoneLogWire

@testable import ZoneLogEngine
@testable import ZoneLogModel
@testable import ZoneLogState

/// What ZoneLog itself wrote, and reads back later.
extension Target {
    private static let releasedZones: Result<[Zone], any Error> = Sample.released.flatMap { sample in
        Result { try sample.store.zones() + sample.store.sharedDatabase(for: "bo").zones() }
    }
    private static let pagedQueries: [Query] = [
        Query("Item"), Query("Item", where: .equal("colour", "RED")),
        Query("Item", sortedBy: [.ascending("colour"), .descending("creationDate")]),
    ]

    /// Of the released store. The whole of it would be cut short, and is slow to replay.
    private static func zoneExports() throws -> [Data] {
        let store = try Sample.released.get().store
        return try store.zones().map { zone in
            var export = Data()
            try store.export(ExportOptions(zoneID: zone.id)) { export += $0 }
            return export
        }
    }

    static let tokens: Target = Target {
        let sample = try Sample.released.get()
        let paged = try sample.store.zones().compactMap { try? $0.changes(limit: 1).token.description }
        return try (Released.savedTexts() + paged).compactMap { try? SealedText.open($0) { $1.rest.data } }
    } run: { data in
        _ = try? ChangeToken(String(decoding: data, as: UTF8.self))
        let store = try Sample.released.get().store
        for letter: Character in ["z", "b", "d"] {
            let token = try ChangeToken(SealedText.seal(data.withView(ByteString.init), letter: letter))
            for zone in try releasedZones.get() {
                _ = (try? zone.changes(since: token, limit: 5), try? zone.backfill(before: token, limit: 5))
                _ = try? zone.history(since: token, limit: 5)
            }
            _ = (try? store.privateDatabase(for: "ann").changes(since: token))
            _ = (try? store.sharedDatabase(for: "bo").changes(since: token))
            // The stream would wait for a commit, so its scan is run here.
            guard (try? store.notifications(since: token)) != nil else { continue }
            var scan = NotificationScan(from: NotificationScan.Place(token), for: nil)
            try store.engine.state.read(advancing: &scan) { try $0.run(in: $1, schema: $1.schema()) }
        }
    }

    static let cursors: Target = Target {
        let database = try Sample.released.get().database
        let cursors = try pagedQueries.flatMap {
            try [
                database.zone(named: "Catalog").records(matching: $0, limit: 1),
                database.records(matching: $0, limit: 1),
            ]
        }.compactMap(\.cursor?.description)
        return try (Released.savedTexts() + cursors).compactMap { try? SealedText.open($0) { $1.rest.data } }
    } run: { data in
        _ = try? QueryCursor(String(decoding: data, as: UTF8.self))
        let database = try Sample.released.get().database
        let cursor = try QueryCursor(SealedText.seal(data.withView(ByteString.init), letter: "q"))
        for query in pagedQueries {
            _ = try? database.zone(named: "Catalog").records(matching: query, limit: 2, cursor: cursor)
            _ = try? database.records(matching: query, limit: 2, cursor: cursor)
        }
    }

    static let events: Target = Target {
        try Sample.released.get().store.engine.read { tables in
            var seeds: [Data] = []
            for table in [Table.log, .journal, .zones] {
                try tables.transaction.scan(table) { row in
                    let frames =
                        try table === Table.log ? LogBlock(row, zone: Int(row.key.buffer[1]))?.allFrames() : nil
                    seeds += try frames?.map { try $0.bytes.dropFirst(8).data } ?? [row.value.data]
                    return true
                }
            }
            return seeds
        }
    } run: { data in
        try data.withView { bytes in
            _ = (try? JournalEntry(decoding: bytes).encoded, try? ZoneState(decoding: bytes))
            var frame = ByteString()
            frame.fixed(try bytes.checksum(seed: 9))
            frame.append(bytes)
            try frame.withView { frame in
                let event = try StoredEvent(verifying: frame, sequence: 9, incarnation: 0)
                let record = event.copiedRecord()
                _ = (
                    try? event.context(), try? event.commitID(), record.description, record.created?.time, record.parent
                )
                _ = JSONWriter.text { $0.members(of: record) }
                _ = try (Link.outgoing(from: event.header()), EncodedFields.assets(in: event.header().fields))
                _ = try Matcher(Sample.query, schema: Schema(), environment: .development).orderKey(of: event.header())
            }
        }
    }

    static let exports: Target = Target {
        let sample = try await Sample()
        var exports = [Data(), Data()]
        try sample.store.export { exports[0] += $0 }
        try await sample.zone.compact(before: .sequence(4))
        try sample.store.export { exports[1] += $0 }
        exports += try zoneExports() + Released.files(named: "export.jsonl")
        return exports.map { Data(String(decoding: $0, as: UTF8.self).replacing(/,"check":"\w+"}/, with: "").utf8) }
    } run: { data in
        var (export, check): (Data, UInt64) = (Data(), 0)
        for line in data.split(separator: UInt8(ascii: "\n")) {
            check = line.withView { XXH64.hash($0, seed: check) }
            export += line + Data(#","check":"\#(check.hexadecimal)"}\#n"#.utf8)
        }
        try blocking { [export] in
            let copy = try Sample(empty: ())
            var unread: Data? = export
            _ = try? await copy.store.replay { unread.take() }
            copy.requireSound()
            try await copy.use()
        }
    }

    /// The bodies of groups, each after its length. A store then applies them, or refuses.
    static let groups: Target = Target {
        let log = FuzzedLog()
        let sample = try await Sample(log: log)
        try await sample.store.add(
            Credential(
                id: "c", kind: .user, user: "bo", roles: ["r"], created: Instant(microseconds: 0), publicKey: Data()))
        try await sample.zone.compact(before: .sequence(6))
        try await sample.store.setRules([Rule(name: "r", recordType: "Note", operations: [.create], require: "n != 1")])
        try await sample.store.setBookmark(named: "b", to: sample.database.currentToken())
        try await sample.store.eraseUser("bo")
        let before = log.bodies.withLock { $0 }
        try await sample.database.purgeZone(named: "Chats")
        var seeds = [before, log.bodies.withLock { $0 }]
        for var unread: Data? in try zoneExports() {
            let replayed = FuzzedLog()
            let copy = try Sample(empty: (), log: replayed)
            try await copy.store.replay { unread.take() }
            seeds.append(replayed.bodies.withLock { $0 })
            withExtendedLifetime(copy) {}
        }
        return seeds
    } run: { data in
        try blocking {
            let copy = try Sample(empty: (), log: FuzzedLog(bodies: data))
            try await copy.store.catchUp()
            copy.store.close()
            try await Sample(copying: copy.directory).use()
            withExtendedLifetime(copy) {}
        }
    }
}
#endif
