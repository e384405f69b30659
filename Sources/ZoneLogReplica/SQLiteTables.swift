import Foundation
import ZoneLogBytes
import ZoneLogWire

/// Only types and keys go into the text of a statement, and those have only ASCII letters, digits and `_`.
struct SQLiteTables {
    /// SQLite ignores the case of names, and keeps some for itself.
    private struct Naming {
        private var taken: Set<String>
        private(set) var names: [String: String] = [:]

        init(reserving reserved: [String]) {
            taken = Set(reserved.map { $0.lowercased() })
        }

        mutating func add(_ wanted: String) throws -> String {
            try Names.validateIdentifier(wanted, as: "type or key")
            let stem = wanted.lowercased().hasPrefix("sqlite_") ? "_" + wanted : wanted
            var name = stem
            for number in 2... {
                if taken.insert(name.lowercased()).inserted { break }
                name = "\(stem)_\(number)"
            }
            names[wanted] = name
            return name
        }
    }

    /// No key starts with `_`.
    private static let fixedColumns: [String] = [
        "recordName", "_zone", "_owner", "_parent", "_created", "_creator", "_modified", "_modifier", "_changeTag",
        "_more",
    ]
    /// SQLite allows 2,000 columns. The fields past these go in `_more`.
    private static var maximumFields: Int { 1_900 }

    private let sql: Connection
    private var tables: Naming = Naming(reserving: ["events"])
    private var columns: [String: Naming] = [:]

    init(_ connection: Connection) throws {
        sql = connection
        try sql.execute(
            """
            PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN;
            CREATE TABLE _names (recordType TEXT, key TEXT, "table" TEXT, "column" TEXT);
            CREATE TABLE events (
                zone TEXT, owner TEXT, sequence INTEGER, commitEnd INTEGER, time TEXT, user TEXT, device TEXT, requestID TEXT,
                kind TEXT, recordName TEXT, recordType TEXT, parent TEXT, cause TEXT, fields TEXT, changedKeys TEXT);
            """)
    }

    mutating func add(_ record: Record, in zone: ZoneID) throws {
        let table = try table(for: record.type)
        var (names, cells, more): ([String], [Cell], [String: Value]) = (Self.fixedColumns, [], [:])
        for (key, value) in record.fields.sorted(by: { $0.key < $1.key }) {
            guard let column = try column(for: key, of: record.type, in: table) else {
                more[key] = value
                continue
            }
            names.append(column)
            cells.append(Cell(value))
        }
        let fixed: [String?] = [
            record.id.name, zone.name, zone.owner, record.parent?.name, record.created?.instant.sortable,
            record.created?.user, record.modified?.instant.sortable, record.modified?.user, record.changeTag,
            more.isEmpty ? nil : Self.json(more),
        ]
        try insert(fixed.map(Cell.init) + cells, into: "\"\(table)\" (\"\(names.joined(separator: "\", \""))\")")
    }

    func add(_ commit: Playback.Commit) throws {
        let time = commit.stamp.instant.sortable
        for change in commit.changes {
            let (old, new) = (change.before?.fields ?? [:], change.after?.fields ?? [:])
            let changed = Set(old.keys).union(new.keys).filter { old[$0] != new[$0] }.sorted()
            let kind =
                change.after == nil
                ? "deleted" : change.isErased ? "erased" : change.before == nil ? "created" : "updated"
            let texts: [String?] = [
                time, commit.stamp.user, commit.stamp.device, commit.requestID, kind, change.id.name, change.type,
                (change.after ?? change.before)?.parent?.name, change.change.deletion?.cause?.name,
                change.after == nil ? nil : Self.json(new),
            ]
            try insert(
                [Cell(commit.zoneID.name), Cell(commit.zoneID.owner)]
                    + [change.sequence, commit.token?.head ?? 0].map { .integer(Int64($0)) } + texts.map(Cell.init)
                    + [Cell(Value.list(Value.List(changed.map(Value.string))))], into: "events")
        }
    }

    func finish() throws {
        try sql.execute("CREATE INDEX _events_by_record ON events (recordName); COMMIT")
    }

    private mutating func table(for type: String) throws -> String {
        if let known = tables.names[type] { return known }
        let name = try tables.add(type)
        columns[type] = Naming(reserving: Self.fixedColumns)
        try sql.execute("CREATE TABLE \"\(name)\" (\(Self.fixedColumns.map { $0 + " TEXT" }.joined(separator: ", ")))")
        try insert([type, nil, name, nil].map(Cell.init), into: "_names")
        return name
    }

    /// It has no declared type, so that SQLite converts no value.
    private mutating func column(for key: String, of type: String, in table: String) throws -> String? {
        if let known = columns[type]?.names[key] { return known }
        guard columns[type]?.names.count ?? 0 < Self.maximumFields, let name = try columns[type]?.add(key) else {
            return nil
        }
        try sql.execute("ALTER TABLE \"\(table)\" ADD COLUMN \"\(name)\"")
        try insert([type, key, table, name].map(Cell.init), into: "_names")
        return name
    }

    private func insert(_ cells: [Cell], into target: String) throws {
        let places = Array(repeating: "?", count: cells.count).joined(separator: ", ")
        try sql.run(made: "INSERT INTO \(target) VALUES (\(places))", with: cells)
    }

    private static func json(_ fields: [String: Value]) -> String {
        JSONWriter.text { json in
            for (key, value) in fields.sorted(by: { $0.key < $1.key }) {
                json.key(key)
                json.plain(value)
            }
        }
    }
}

extension Cell {
    fileprivate init(_ text: String?) {
        self = text.map(Cell.text) ?? .null
    }

    fileprivate init(_ value: Value) {
        if let text = value.asText {
            self = .text(text)
        } else if let number = value.int64.map(Cell.integer) ?? value.double.map(Cell.real) {
            self = number
        } else if let data = value.bytes {
            self = .blob(data.withView(ByteString.init))
        } else {
            var json = JSONWriter()
            json.plain(value)
            self = .text(String(decoding: json.bytes, as: UTF8.self))
        }
    }
}

extension JSONWriter {
    /// As its column would have it, so that the two compare.
    fileprivate mutating func plain(_ value: Value) {
        if let list = value.list { return array(list) { $0.plain($1) } }
        if let text = value.asText { string(text) } else { bare(value) }
    }
}

extension Value {
    fileprivate var asText: String? { string ?? reference?.target.name ?? date.flatMap(Instant.init)?.sortable }
}

extension Instant {
    /// Always with six decimals, so that times sort as text.
    fileprivate var sortable: String {
        let fraction = (microseconds % 1_000_000 + 1_000_000) % 1_000_000
        return Instant(microseconds: microseconds - fraction).description.dropLast()
            + ".\(String(1_000_000 + fraction).dropFirst())Z"
    }
}
