import Foundation
import ZoneLog

/// Opening what the arguments name. The first operand is the store, and the second the zone.
extension Arguments {
    var userName: String { self[.user] ?? "local" }

    /// The zone's ID, known before the store is opened.
    func zoneID() throws -> ZoneID {
        try Names.validate(userName, as: "user name")
        if let device = self[.device] { try Names.validate(device, as: "device name") }
        try Names.validate(operands[1], as: "zone name")
        return ZoneID(name: operands[1], owner: try isPublic() ? nil : userName)
    }

    func openZone(creatingStore: Bool = false) throws -> Zone {
        let name = try zoneID().name
        return try openDatabase(creatingStore: creatingStore).zone(named: name)
    }

    /// The zone at `--at`, or now.
    func openSnapshot() throws -> Snapshot {
        try openZone().snapshot(at: point(.at) ?? .sequence(.max))
    }

    func openStore() throws -> Store {
        try openStore(at: operands[0], creating: false)
    }

    func openDatabase(creatingStore: Bool = false) throws -> Database {
        let isPublic = try isPublic()
        let store = try openStore(at: operands[0], creating: creatingStore)
        return isPublic
            ? store.publicDatabase(for: userName, device: self[.device])
            : store.privateDatabase(for: userName, device: self[.device])
    }

    func openStore(at path: String, creating: Bool) throws -> Store {
        guard !path.isEmpty else { throw error("STORE is empty. Name a directory.") }
        let options = Store.Options(
            maximumSize: try maximumSize(of: path), createsIfMissing: creating, buildsIndexes: false)
        let store = try Store(at: URL(fileURLWithPath: path), options: options)
        if store.wasCreated { Console.note("Created a store in \(path)") }
        return store
    }

    private func isPublic() throws -> Bool {
        let kind = self[.database] ?? "private"
        guard kind == "private" || kind == "public" else {
            throw error("--database takes private or public, not \(Names.quoted(kind)).")
        }
        return kind == "public"
    }

    /// Unless told, leaves room for a server to grow the store meanwhile, but stays within any `ulimit -v`.
    private func maximumSize(of path: String) throws -> Int {
        if let text = self[.maximumSize] {
            let shift = text.last.flatMap { ["K": 10, "M": 20, "G": 30, "T": 40][$0.uppercased()] }
            guard let number = Int(shift == nil ? text[...] : text.dropLast()),
                (1...Int.max >> (shift ?? 0)).contains(number)
            else { throw error("--maximum-size takes a size such as 500M or 2T, not \(Names.quoted(text)).") }
            return number << (shift ?? 0)
        }
        let attributes = try? FileManager.default.attributesOfItem(atPath: path + "/data.mdb")
        let wanted = max(Store.Options().maximumSize, 2 * (attributes?[.size] as? Int ?? 0))
        var addressSpace = rlimit()
        #if os(Linux)
        getrlimit(Int32(RLIMIT_AS.rawValue), &addressSpace)
        #else
        getrlimit(RLIMIT_AS, &addressSpace)
        #endif
        return min(wanted, Int(clamping: addressSpace.rlim_cur / 4))
    }
}

/// Turns `--page-size` and `--limit` into the size of each page, so that the last token resumes where the listing stops.
struct PageBudget {
    var pageSize: Int
    private var remaining: Int

    init(_ arguments: Arguments) throws {
        pageSize = try arguments.count(.pageSize) ?? Limits.defaultPageRecords
        remaining = try arguments.count(.limit) ?? .max
    }

    var nextSize: Int { min(pageSize, remaining) }

    /// - Returns: Whether the listing may go on.
    mutating func spend(_ count: Int) -> Bool {
        remaining -= count
        return remaining > 0
    }
}
