import Dispatch
import Foundation
import ZoneLog
import ZoneLogBytes
import ZoneLogState
import ZoneLogStorage

// `docs/storage-format.md` describes the rows.
extension Table {
    static let settings: Table = Table(index: 0, name: "settings")
    static let zoneRows: Table = Table(index: 1, name: "zones")
    /// The server's versions, without this device's edits.
    static let records: Table = Table(index: 2, name: "records")
    static let outbox: Table = Table(index: 3, name: "outbox")
    /// The outbox by record.
    static let edited: Table = Table(index: 4, name: "edited")
    static let rejections: Table = Table(index: 5, name: "rejections")
    /// What the server calls the assets that were saved here.
    static let uploaded: Table = Table(index: 6, name: "uploaded")
    static let zoneDeletions: Table = Table(index: 7, name: "zoneDeletions")
}

/// A replica's files. One `Replica` has them at a time, since two that synced at once would apply pages out of order.
final class LocalStore: Sendable {
    private struct Line {
        /// How to fail each write that has not ended. Whoever takes one out answers its caller.
        var refusals: [Int: @Sendable (any Error) -> Void] = [:]
        var nextTicket: Int = 0
        /// Set while the queue waits for LMDB's lock on behalf of a write that has given up.
        var lockFailure: StorageError?
    }

    let blobs: BlobDirectory
    let path: String
    let observers: Observers = Observers()
    private let environment: Environment
    private let lock: Locked<Int32?> = Locked(nil)
    private let queue: DispatchQueue = DispatchQueue(label: "ZoneLog replica")
    private let line: Locked<Line> = Locked(Line())
    private let beforeWrite: @Sendable () throws -> Void

    init(at directory: URL, user: String, options: Replica.Options) throws {
        try Names.validate(user, as: "user name")
        guard (1 << 20...1 << 46).contains(options.maximumSize) else {
            throw ZoneLogError(.invalidArguments, "maximumSize is \(options.maximumSize). Use 1 MiB to 64 TiB.")
        }
        let layout = Layout(
            kind: "ZoneLogReplica", version: 1,
            tables: [.settings, .zoneRows, .records, .outbox, .edited, .rejections, .uploaded, .zoneDeletions],
            movingAdvice: {
                "An export moves a store, but not a replica. Sync it from a build with LMDB \($0) until no edit is "
                    + "pending, and then start a new replica in an empty directory."
            })
        let path = try directory.filePath()
        (self.path, blobs, beforeWrite) = (path, BlobDirectory(inStore: path), options.beforeWrite)
        environment = try Self.translating {
            try Environment(path: path, layout: layout, mapSize: options.maximumSize, createsIfMissing: true)
        }
        let descriptor = open(path, O_RDONLY | O_CLOEXEC)
        guard descriptor >= 0, flock(descriptor, LOCK_EX | LOCK_NB) == 0 else {
            Foundation.close(descriptor)
            throw ZoneLogError(.serviceUnavailable, "Another replica has \(path) open. Close that first, or share it.")
        }
        lock.withLock { $0 = descriptor }
        // Only a new replica needs the write lock.
        if try read({ try $0.isClaimed(by: user) }) { return }
        try Self.translating { _ = try environment.write { try $0.setSetting("user", to: user) } }
    }

    deinit {
        close()
    }

    var isClosed: Bool { lock.withLock { $0 == nil } }

    func close() {
        environment.close()
        if let descriptor = lock.withLock({ $0.take() }) {
            flock(descriptor, LOCK_UN)
            Foundation.close(descriptor)
        }
        observers.end()
    }

    func read<Output>(_ body: (Transaction) throws -> Output) throws -> Output {
        try Self.translating { try environment.read(body) }
    }

    /// Returns once the writes are on disk, and observers have been told of what `body` notes.
    @discardableResult
    func write<Output: Sendable>(_ body: @escaping @Sendable (WriteTransaction, inout Touched) throws -> Output)
        async throws -> Output
    {
        try beforeWrite()
        return try await withCheckedThrowingContinuation { continuation in
            let refuse: @Sendable (any Error) -> Void = { continuation.resume(throwing: ZoneLogError.translating($0)) }
            let ticket: Int
            do { ticket = try joinLine(refuse) } catch { return refuse(error) }
            queue.async { [self] in
                guard line.withLock({ $0.refusals[ticket] != nil }) else { return }
                do {
                    var (outputs, touched): ([Output], Touched) = ([], Touched())
                    let number = try environment.write(onLockTimeout: { self.refuseAll(with: $0) }) {
                        outputs.append(try body($0, &touched))
                    }
                    if number != nil { observers.note(touched) }
                    if leaveLine(ticket) { continuation.resume(returning: outputs[0]) }
                } catch {
                    if leaveLine(ticket) { refuse(error) }
                }
            }
        }
    }

    private func joinLine(_ refuse: @escaping @Sendable (any Error) -> Void) throws -> Int {
        try line.withLock { line in
            if let failure = line.lockFailure { throw failure }
            line.nextTicket += 1
            line.refusals[line.nextTicket] = refuse
            return line.nextTicket
        }
    }

    /// - Returns: Whether the write's caller is still waiting.
    private func leaveLine(_ ticket: Int) -> Bool {
        line.withLock { line in
            line.lockFailure = nil
            return line.refusals.removeValue(forKey: ticket) != nil
        }
    }

    private func refuseAll(with failure: StorageError) {
        let refusals = line.withLock { line in
            defer { (line.refusals, line.lockFailure) = ([:], failure) }
            return line.refusals.values
        }
        for refuse in refusals { refuse(failure) }
    }

    private static func translating<Output>(_ work: () throws -> Output) throws -> Output {
        do { return try work() } catch { throw ZoneLogError.translating(error) }
    }
}

extension Transaction {
    fileprivate func setting(_ name: String) throws -> String? {
        try value(for: name.withView(ByteString.init), in: .settings)?.string
    }

    /// False for a new replica. It throws for another user's.
    fileprivate func isClaimed(by user: String) throws -> Bool {
        guard let owner = try setting("user") else { return false }
        guard owner.hasSameBytes(as: user) else {
            throw ZoneLogError(
                .incompatibleStore,
                "This is the replica of \(Names.quoted(owner)), not \(Names.quoted(user)). Give each user a directory.")
        }
        return true
    }

    func token(of scope: Database.Scope) throws -> ChangeToken? {
        try setting(scope.description).map { try ChangeToken($0) }
    }
}

extension WriteTransaction {
    func setToken(_ token: ChangeToken?, of scope: Database.Scope) throws {
        try setSetting(scope.description, to: token?.firstSpelling)
    }

    fileprivate func setSetting(_ name: String, to text: String?) throws {
        guard try setting(name) != text else { return }
        try set(text?.withView(ByteString.init), for: name.withView(ByteString.init), in: .settings)
    }

    /// Zones and edits are numbered from this one count, so no number is used twice.
    func nextNumber() throws -> Int {
        let number = try lastNumber() + 1
        try setSetting("count", to: String(number))
        return number
    }

    func lastNumber() throws -> Int {
        try setting("count").flatMap { Int($0) } ?? 0
    }
}
