#if Benchmarks
import Foundation
import ZoneLog

/// Five kinds of query, each with about 50 results, against SQLite and against a tenth of the records.
enum QuerySuite {
    /// Makes its nth query for a zone of this many records, and runs the same on SQLite.
    private struct Kind {
        let name: String
        let sql: String
        var limit: Int?
        let query: (_ number: Int, Catalogue) -> Query
        let baseline: (_ number: Int, Catalogue, SQLiteCatalogue, SQLite.Statement) throws -> [Record]
    }

    private static var kinds: [Kind] {
        [
            Kind(name: "equality", sql: "SELECT body FROM records WHERE thread = ? ORDER BY name LIMIT 200") {
                Query("Message", where: .equal("thread", $0 % $1.groupCount))
            } baseline: {
                try SQLiteCatalogue.page(of: $3.bind(1, $0 % $1.groupCount))
            },
            Kind(
                name: "range",
                sql: "SELECT body FROM records WHERE rank BETWEEN ?1 AND ?1 + 49 ORDER BY rank, name LIMIT 200"
            ) {
                Query(
                    "Message", where: .between("rank", $0 % ($1.count - 49), $0 % ($1.count - 49) + 49),
                    sortedBy: [.ascending("rank")])
            } baseline: {
                try SQLiteCatalogue.page(of: $3.bind(1, $0 % ($1.count - 49)))
            },
            Kind(
                name: "newest", sql: "SELECT body FROM records WHERE chat = ? ORDER BY created DESC, name LIMIT 50",
                limit: 50
            ) {
                Query("Message", where: .equal("chat", $1.chat($0)), sortedBy: [.descending(.creationDate)])
            } baseline: { number, catalogue, sqlite, statement in
                try catalogue.chat(number).name.withView { try SQLiteCatalogue.page(of: statement.bind(1, $0)) }
            },
            Kind(
                name: "words",
                sql:
                    "SELECT body FROM words JOIN records ON id = words.rowid WHERE words MATCH CAST(? AS TEXT) ORDER BY name"
            ) {
                Query("Message", where: .anyWord(of: $1.word($0)))
            } baseline: { number, catalogue, sqlite, statement in
                try catalogue.word(number).withView { try SQLiteCatalogue.page(of: statement.bind(1, $0)) }
            },
            Kind(
                name: "radius",
                sql: """
                    SELECT body FROM places CROSS JOIN records ON records.id = places.id
                    WHERE north >= ?1 - ?3 AND south <= ?1 + ?3 AND east >= ?2 - ?4 AND west <= ?2 + ?4 AND metres(?1, ?2, latitude, longitude) < ?5
                    ORDER BY name
                    """
            ) {
                Query("Message", where: .location("place", within: Catalogue.radius, of: $1.place(seed: ~$0)))
            } baseline: { number, catalogue, sqlite, statement in
                let (centre, reach) = (catalogue.place(seed: ~number), Catalogue.radius / 111_000)
                statement.bind(1, centre.latitude).bind(2, centre.longitude).bind(3, reach).bind(
                    4, reach / cos(centre.latitude * .pi / 180))
                return try SQLiteCatalogue.page(of: statement.bind(5, Catalogue.radius))
            },
        ]
    }

    static func run(_ session: Session) async throws {
        let settings = session.settings
        let sqlite = try SQLiteCatalogue(at: session.url("sqlite"))
        let (large, small) = (Catalogue(count: settings.records), Catalogue(count: max(100, settings.records / 10)))
        let (zone, smallZone) = (
            try await large.load(at: session.url("large"), into: sqlite), try await small.load(at: session.url("small"))
        )
        try sqlite.finishLoading()
        for kind in kinds {
            Status.show("building the \(kind.name) index", done: 0, of: 1)
            try await zone.buildIndexes(for: kind.query(0, large))
            try await smallZone.buildIndexes(for: kind.query(0, small))
        }

        var random = SplitMix(state: 5)
        let numbers = (0..<max(20, settings.records / 250)).map { _ in random.number(below: 1 << 40) }
        func answers(_ page: (Int) throws -> [Record]) rethrows -> Int64 {
            try numbers.reduce(0) { sum, number in try page(number).reduce(sum) { $0 &* 31 &+ ($1["rank"]?.int64 ?? 0) }
            }
        }
        for kind in kinds {
            let statement = try sqlite.database.prepare(kind.sql)
            let expected = try answers { try kind.baseline($0, large, sqlite, statement) }
            let ours = { (zone: Zone, catalogue: Catalogue) in
                try answers { try zone.records(matching: kind.query($0, catalogue), limit: kind.limit).records }
            }
            let smallAnswer = try ours(smallZone, small)
            let times = try await race(
                "query-" + kind.name, runs: settings.runs,
                [
                    { try ours(zone, large) }, { try answers { try kind.baseline($0, large, sqlite, statement) } },
                    { try ours(smallZone, small) &- smallAnswer &+ expected },
                ]
            ).seconds
            session.report.addRates(
                "query-\(kind.name)/sqlite", count: numbers.count, times, unit: "queries/s", atLeast: 1)
            session.report.add(
                "query-\(kind.name)/10x", times[0] / Double(numbers.count), times[2] / Double(numbers.count), unit: "s",
                target: .atMost(1.5))
        }
        try await measureWrites(session)
    }

    /// The same saves go to a zone with each index, and to one with none.
    private static func measureWrites(_ session: Session) async throws {
        let catalogue = Catalogue(count: max(500, session.settings.records / 5))
        let indexed = kinds.filter { ["equality", "words", "radius"].contains($0.name) }
        var zones = [try await catalogue.load(at: session.url("plain"))]
        for kind in indexed {
            zones.append(try await catalogue.load(at: session.url(kind.name)))
            try await zones[zones.count - 1].buildIndexes(for: kind.query(0, catalogue))
        }
        var rates = RateLog()
        for run in 0..<3 * session.settings.runs {
            let batch = (0..<Workload.batchSize).map {
                catalogue.message(catalogue.count + run * Workload.batchSize + $0)
            }
            try await rates.time(count: batch.count, zones.map { zone in { try await zone.modify(saving: batch) } })
        }
        for (index, kind) in indexed.enumerated() {
            session.report.add(
                "write-\(kind.name)-index/none", 1 / rates.ours(index + 1), 1 / rates.ours(), unit: "s")
        }
    }
}

/// Messages whose threads, chats, rare words and map all grow with their number, so that each query finds as many.
private struct Catalogue {
    let count: Int

    /// Metres.
    static var radius: Double { 2_000 }

    var groupCount: Int { max(1, count / 50) }

    func chat(_ number: Int) -> Record.ID { "chat-\(number % max(1, count / 250))" }
    func word(_ number: Int) -> String { "topic\(number % groupCount)" }

    /// In a square on the equator, with room for 50 messages in each circle.
    func place(seed: Int) -> Location {
        var random = SplitMix(state: UInt64(truncatingIfNeeded: seed))
        let side = (Double(groupCount) * .pi).squareRoot() * Self.radius / 111_195
        return Location(
            latitude: side * Double(random.number(below: 1 << 30)) / 0x1p30,
            longitude: side * Double(random.number(below: 1 << 30)) / 0x1p30)
    }

    func message(_ number: Int) -> Record {
        var random = SplitMix(state: UInt64(number) << 8)
        var message = Record(
            type: "Message", name: Workload.name(of: number), parent: chat(random.number(below: 1 << 40)))
        message["chat"] = message.parent.map { .reference(to: $0, action: .deleteSelf) }
        message["thread"] = .int64(Int64(random.number(below: groupCount)))
        message["rank"] = .int64(Int64(random.number(below: count)))
        message["text"] = .string(
            Workload.text(length: 60, using: &random) + " " + word(random.number(below: groupCount)))
        message["place"] = .location(place(seed: number))
        return message
    }

    func load(at directory: URL, into sqlite: SQLiteCatalogue? = nil) async throws -> Zone {
        let zone = try await ZoneLogSide(at: directory).zones[0]
        try await zone.modify(saving: (0..<max(1, count / 250)).map { Record(type: "Chat", name: chat($0).name) })
        for start in stride(from: 0, to: count, by: Workload.batchSize) {
            Status.show("writing \(count) records", done: start, of: count)
            let saved = try await zone.modify(saving: (start..<min(count, start + Workload.batchSize)).map(message))
                .savedRecords
            try sqlite?.add(saved)
        }
        return zone
    }
}
#endif
