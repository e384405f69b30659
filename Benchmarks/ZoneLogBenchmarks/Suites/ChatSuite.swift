#if Benchmarks
import Foundation
import ZoneLogBytes
import ZoneLogReplica

/// A device with 40 chats, against plain SQLite with a table and an index made for showing the newest messages of one.
enum ChatSuite {
    private static let chats: [Record.ID] = (0..<40).map { _ in Record.ID(UUID().uuidString) }
    private static var rounds: Int { 25 }

    static func run(_ session: Session) async throws {
        let (count, runs) = (session.settings.events * 12 / 100, session.settings.runs)
        let (large, small) = (try await server(of: count, in: session), try await server(of: count / 10, in: session))
        let records = try await large.privateDatabase(for: "ann").defaultZone.changePages().reduce(into: []) {
            $0 += $1.records
        }
        let folder = session.url("devices")
        func place() throws -> URL {
            try FileManager.default.createDirectory(at: folder, withIntermediateDirectories: true)
            return folder.appendingPathComponent(UUID().uuidString)
        }

        // Closing is timed too, since that is when each moves the last of its write-ahead log.
        let full = try await race(
            "replica-full/sqlite", runs: min(5, runs),
            [
                { try await device(of: large, at: place()).close() },
                { _ = try table(of: records, at: place()) },
            ].map { (fill: @escaping () async throws -> Void) in { try await (fill(), count).1 } })
        session.report.addRates("replica-full/sqlite", count: count, full.seconds, unit: "records/s", atLeast: 0.5)
        try FileManager.default.removeItem(at: folder)

        let (plain, devices) = (
            try table(of: records, at: place()),
            [try await device(of: large, at: place()), try await device(of: small, at: place())]
        )
        try requireAgreement("replica-full/sqlite", count, devices[0].count(matching: Query("Message")))
        try plain.checkpoint()
        let select = try plain.prepare("SELECT body FROM messages WHERE chat = ? ORDER BY created DESC LIMIT 50")
        func sum(_ page: (Record.ID) throws -> [Record]) rethrows -> Int64 {
            try (0..<rounds).flatMap { _ in chats }.reduce(0) { sum, chat in
                try page(chat).reduce(sum) { $0 + ($1["number"]?.int64 ?? 0) }
            }
        }
        let ours = devices.map { device in
            { try sum { try device.defaultZone.records(matching: newest(in: $0), limit: 50) } }
        }
        let theirs = { try sum { chat in try chat.name.withView { try SQLiteCatalogue.page(of: select.bind(1, $0)) } } }
        let pages = try await race("replica-newest/sqlite", runs: runs, [ours[0], theirs])
        session.report.addRates(
            "replica-newest/sqlite", count: rounds * chats.count, pages.seconds, unit: "queries/s", atLeast: 0.3)
        let sizes = try await race("replica-newest/10x", runs: runs, ours.map { read in { try read().signum() } })
        let each = sizes.seconds.map { $0 / Double(rounds * chats.count) }
        session.report.add("replica-newest/10x", each[0], each[1], unit: "s", target: .atMost(1.5))
    }

    private static func newest(in chat: Record.ID) -> Query {
        Query("Message", where: .equal("chat", chat), sortedBy: [.descending(.creationDate)])
    }

    /// No two messages have the same date.
    private static func server(of count: Int, in session: Session) async throws -> Store {
        let store = try Store(at: session.url("chat-\(count)"))
        for start in stride(from: 0, to: count, by: Workload.batchSize) {
            var options = ModifyOptions()
            let numbers = start..<min(count, start + Workload.batchSize)
            let messages = numbers.map { number in
                var message = Record(type: "Message")
                (message["chat"], message["number"]) = (
                    .reference(to: chats[number % chats.count]), .int64(Int64(number))
                )
                message["text"] = .string(String(repeating: "A message of some length. ", count: 1 + number % 7))
                options.creationOrder.places[message.id] = CreationOrder.Place(steps: numbers.upperBound - number)
                return message
            }
            try await store.privateDatabase(for: "ann").defaultZone.modify(saving: messages, options: options)
        }
        return store
    }

    private static func device(of store: Store, at url: URL) async throws -> Replica {
        let replica = try Replica(at: url, transport: StoreTransport(store, user: "ann"))
        try await replica.buildIndexes(for: newest(in: chats[0]))
        try await replica.sync()
        return replica
    }

    /// In one transaction, from records that are already in memory. Names are unique, since a sync finds records by them.
    private static func table(of records: [Record], at url: URL) throws -> SQLite {
        let database = try SQLite(at: url)
        try database.execute(
            """
            BEGIN; CREATE TABLE messages(name BLOB UNIQUE, chat BLOB, created INTEGER, body BLOB);
            CREATE INDEX by_chat ON messages(chat, created DESC);
            """)
        let insert = try database.prepare("INSERT INTO messages VALUES(?, ?, ?, ?)")
        for stored in records.compactMap(\.stored) {
            guard case let header = stored.header,
                case .reference(let chat) = try header.scalar(for: QueryKey(field: "chat"))
            else { continue }
            try insert.bind(1, header.name).bind(2, chat).bind(3, Int(header.stamps.created.instant.microseconds)).bind(
                4, stored.bytes.view
            ).run()
        }
        try database.execute("COMMIT")
        return database
    }
}
#endif
