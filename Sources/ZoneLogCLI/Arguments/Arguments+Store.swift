import Foundation
import ZoneLog
import ZoneLogBytes
import ZoneLogPostgres

/// Opening what the arguments name. The first operand is the store, and the second the zone.
extension Arguments {
    static var defaultUser: String { "local" }

    var userName: String { self[.user] ?? Self.defaultUser }

    /// The zone's ID, known before the store is opened.
    func zoneID(at index: Int = 1) throws -> ZoneID {
        try Names.validate(userName, as: "user name")
        if let device = self[.device] { try Names.validate(device, as: "device name") }
        try Names.validate(operands[index], as: "zone name")
        let scope = try scope()
        guard scope != .shared || has(.owner) else { throw error("A shared zone needs --owner NAME.") }
        return ZoneID(name: operands[index], owner: scope == .public ? nil : self[.owner] ?? userName)
    }

    /// For a command that takes the whole store unless it is given a zone.
    /// - Parameter outcome: What it does to that, such as "exported".
    func requireZoneIfUserIsGiven(at index: Int = 1, orStoreIs outcome: String) throws {
        guard operand(index) == nil && (has(.user) || has(.database)) else { return }
        throw error("--user and --database say whose ZONE is meant. Without one, the whole store is \(outcome).")
    }

    /// The same, with the zone's ID if there is one.
    func optionalZoneID(at index: Int = 1, orStoreIs outcome: String) throws -> ZoneID? {
        try requireZoneIfUserIsGiven(at: index, orStoreIs: outcome)
        return try operand(index).map { _ in try zoneID(at: index) }
    }

    func openZone(creatingStore: Bool = false) throws -> Zone {
        let id = try zoneID()
        return try openDatabase(creatingStore: creatingStore && !has(.owner)).zone(id)
    }

    /// The zone at `--at`, or now.
    func openSnapshot() throws -> Snapshot {
        let zone = try openZone()
        return try zone.snapshot(at: point(.at, in: zone) ?? .sequence(.max))
    }

    /// Nil unless the command acts in one user's private database.
    func otherUsers() throws -> OtherUsers? {
        guard command.options.contains(where: { $0.name == Option.user.name }), try scope() == .private else {
            return nil
        }
        return try OtherUsers(than: userName, in: openStore())
    }

    func openStore() throws -> Store {
        try openStore(at: operands[0], creating: false)
    }

    func openDatabase(creatingStore: Bool = false) throws -> Database {
        let (scope, device) = (try scope(), self[.device])
        let store = try openStore(at: operands[0], creating: creatingStore)
        if has(.types) || has(.keys) {
            SpellingNote.print(types: list(.types) ?? [], keys: list(.keys) ?? [], in: try store.declaredSchema())
        }
        switch scope {
        case .public where !has(.user): return store.publicDatabaseAsOperator(named: userName, device: device)
        case .public: return store.publicDatabase(for: userName, device: device)
        case .shared: return store.sharedDatabase(for: userName, device: device)
        default: return store.privateDatabase(for: userName, device: device)
        }
    }

    func openStore(at path: String, creating: Bool, adjust: (inout Store.Options) throws -> Void = { _ in }) throws
        -> Store
    {
        guard !path.isEmpty else { throw error("STORE is empty. Name a directory.") }
        var options = Store.Options(
            maximumSize: try maximumSize(of: path), createsIfMissing: creating, buildsIndexes: false)
        options.keepsRefusals = command.name == "serve"
        try adjust(&options)
        let progress = Locked(Progress())
        options.migrationProgress = { share in
            progress.withLock { $0.show("Migrating the store: \(Int(share * 100))%") }
            if share == 1 { StandardError.note("Migrated \(path) to format \(ZoneLogBuild.storageFormat)") }
        }
        if let cluster = try cluster() {
            return try node.withLock { node in
                let store = try node ?? Store(at: URL(fileURLWithPath: path), joining: cluster, options: options)
                node = store
                return store
            }
        }
        let store = try Store(at: URL(fileURLWithPath: path), options: options)
        if store.wasCreated { StandardError.note("Created a store in \(path)") }
        return store
    }

    private func scope() throws -> Database.Scope {
        let given = try value(of: .database, wanting: "private, public or shared", Database.Scope.named)
        let scope = given ?? (has(.owner) ? .shared : .private)
        guard scope == .shared || !has(.owner) else { throw error("--owner is for --database shared.") }
        return scope
    }

    /// Unless told, leaves room for a server to grow the store meanwhile, but stays within any `ulimit -v`.
    private func maximumSize(of path: String) throws -> Int {
        if let given = try size(.maximumSize) { return given }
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
