import Foundation
import Testing
import ZoneLogBytes
import ZoneLogHTTP
import ZoneLogReplica

/// A server's store and its devices, joined in process, through a real `zonelog serve`, or through a cluster's nodes.
final class Rig: @unchecked Sendable {
    enum Way: CaseIterable {
        case inProcess, web, cluster

        static var allCases: [Way] { Nodes.areAvailable ? [.cluster] : [.inProcess, .web] }
    }

    let scratch: Scratch
    private(set) var store: Store
    private var served: Served?
    private var balancer: Proxy?
    private var tokens: [String: String] = [:]
    private let inProcess: Locked<Store>

    init(_ way: Way) async throws {
        scratch = try Scratch()
        store = try scratch.open()
        inProcess = Locked(store)
        try await store.privateDatabase(for: "ann").createZone(named: "Chats")
        guard way != .inProcess else { return }
        for user in ["ann", "bo"] { tokens[user] = try await Credentials(of: store).makeToken(.user, for: user) }
        if way == .cluster { try await foundCluster() } else { served = try await Served(scratch.storeURL) }
    }

    private func foundCluster() async throws {
        store.close()
        let nodes = try await Nodes(founding: scratch.storeURL)
        (store, balancer) = (nodes.store, try balancer ?? Proxy(nodes.balance))
        balancer?.answer(with: nodes.balance)
    }

    /// Opening the same name again is a restart.
    func device(_ name: String, of user: String = "ann", options: Replica.Options = Replica.Options()) throws -> (
        replica: Replica, line: Line
    ) {
        let url = balancer?.url ?? served.flatMap { URL(string: "http://127.0.0.1:\($0.port)") }
        let line = Line(user: user) { [tokens, inProcess] in
            guard let url else { return StoreTransport(inProcess.withLock { $0 }, user: user, device: name) }
            return WebTransport(url: url, user: user, token: tokens[user] ?? "", device: name)
        }
        var options = options
        options.maximumSize = 1 << 30
        return (try Replica(at: scratch.url.appendingPathComponent(name), transport: line, options: options), line)
    }

    func restore(from backup: Scratch) async throws {
        await served?.stop()
        store.close()
        try FileManager.default.removeItem(at: scratch.storeURL)
        try FileManager.default.copyItem(at: backup.storeURL, to: scratch.storeURL)
        store = try scratch.open()
        inProcess.withLock { $0 = store }
        if balancer != nil { try await foundCluster() }
        if let port = served?.port { served = try await Served(scratch.storeURL, port: port) }
    }
}

/// A transport that passes each call through a test's hands.
final class Line: ReplicaTransport {
    typealias Call = @Sendable () async throws -> any Sendable
    typealias Meddler = @Sendable (_ name: String, _ call: @escaping Call) async throws -> any Sendable

    static let down = ZoneLogError(.networkFailure, "The line is down.")

    let user: String
    private let inner: @Sendable () -> any ReplicaTransport
    private let state: Locked<(meddler: Meddler?, calls: [String])> = Locked((nil, []))

    init(user: String, inner: @escaping @Sendable () -> any ReplicaTransport) {
        self.user = user
        self.inner = inner
    }

    var calls: [String] { state.withLock(\.calls) }

    func meddle(_ meddler: Meddler? = nil) {
        state.withLock { $0.meddler = meddler }
    }

    func loseReplies(to lost: String) {
        meddle { name, call in
            let reply = try await call()
            if name == lost { throw Line.down }
            return reply
        }
    }

    /// Calls of this name wait until the alarm is rung.
    func stall(_ stalled: String) -> Alarm {
        let (release, isReleased) = (Alarm(), Locked(false))
        Task {
            await release.wait()
            isReleased.withLock { $0 = true }
        }
        meddle { name, call in
            let reply = try await call()
            while name == stalled && !isReleased.withLock({ $0 }) { try await Task.sleep(for: .milliseconds(5)) }
            return reply
        }
        return release
    }

    private func pass<Output: Sendable>(
        _ name: String, _ call: @escaping @Sendable (any ReplicaTransport) async throws -> Output
    ) async throws -> Output {
        let meddler = state.withLock { state in
            state.calls.append(name)
            return state.meddler
        }
        guard let meddler else { return try await call(inner()) }
        let reply = try await meddler(name) { [inner] in try await call(inner()) }
        return try #require(reply as? Output)
    }

    func changes(in scope: Database.Scope, since token: ChangeToken?, waits: Bool) async throws
        -> DatabaseChangePage
    {
        try await pass(waits ? "wait" : "zones") { try await $0.changes(in: scope, since: token, waits: waits) }
    }

    func changes(in zone: ZoneID, since token: ChangeToken?) async throws -> RecordPage {
        try await pass(token == nil ? "resync" : "changes") { try await $0.changes(in: zone, since: token) }
    }

    func backfill(_ zone: ZoneID, before token: ChangeToken?) async throws -> RecordPage {
        try await pass(token == nil ? "newest" : "backfill") { try await $0.backfill(zone, before: token) }
    }

    func send(_ batch: EditBatch) async throws -> [ModifyResult.Item] {
        try await pass("send") { try await $0.send(batch) }
    }

    func createZone(named name: String) async throws {
        try await pass("create") { try await $0.createZone(named: name) }
    }

    func deleteZone(named name: String, ifSameAs token: ChangeToken) async throws {
        try await pass("delete") { try await $0.deleteZone(named: name, ifSameAs: token) }
    }

    func upload(_ file: URL, to zone: ZoneID) async throws -> Asset {
        try await pass("upload") { try await $0.upload(file, to: zone) }
    }

    func download(_ asset: Asset, from zone: ZoneID, to file: URL) async throws {
        try await pass("download") { try await $0.download(asset, from: zone, to: file) }
    }

    var renewsCredential: Bool { inner().renewsCredential }

    func download(
        _ asset: Asset, from zone: ZoneID, startingAt offset: Int, receive: @Sendable (Data) async throws -> Void
    ) async throws {
        try await pass("download") { _ in }
        try await inner().download(asset, from: zone, startingAt: offset) { chunk in
            try await pass("chunk at \(offset)") { _ in }
            try await receive(chunk)
        }
    }

    func records(matching query: Query, in zone: ZoneID, limit: Int?, cursor: QueryCursor?) async throws
        -> QueryResults<Record>
    {
        try await pass("query") { try await $0.records(matching: query, in: zone, limit: limit, cursor: cursor) }
    }

    func records(for ids: [Record.ID], in zone: ZoneID) async throws -> [Record] {
        try await pass("lookup") { try await $0.records(for: ids, in: zone) }
    }

    func perform(_ request: ShareRequest) async throws -> Share? {
        try await pass("share") { [try await $0.perform(request)] }[0]
    }
}

extension Replica {
    var chats: ReplicaZone { zone(ZoneID(name: "Chats", owner: "ann")) }
}

extension ReplicaZone {
    func names() throws -> [String] { try records().map(\.id.name) }

    func set(_ id: Record.ID, _ fields: [String: Value?]) async throws {
        var record = try #require(try recordIfPresent(for: id))
        for (key, value) in fields { record[key] = value }
        try await save(record)
    }
}

extension Zone {
    func sortedRecords() async throws -> [Record] {
        Dictionary(try await allChanges().compactMap(\.record).map { ($0.id, $0) }) { $1 }.values.sorted {
            $0.id < $1.id
        }
    }
}
