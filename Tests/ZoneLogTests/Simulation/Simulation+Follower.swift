import Foundation
import Testing
import ZoneLog
import ZoneLogCommit
import ZoneLogHTTP

/// A second store that gets nothing but the first one's encoded groups, and a view of its asset files.
final class Follower {
    private struct ReadOnlyLog: CommitLog {
        let log: MemoryLog

        func begin(at place: LogPlace, missed apply: (CommitGroup) throws -> Void) throws {
            try log.begin(at: place, missed: apply)
        }
        func append(_ group: CommitGroup) { Issue.record("The follower decided a group.") }
        func commit() -> LogPlace.Mark? { nil }
        func abort() {}
    }

    let scratch: Scratch
    let store: Store

    /// - Parameter snapshot: The data file that it starts from.
    init(of leader: Scratch, by log: MemoryLog, from snapshot: URL? = nil) throws {
        scratch = try Scratch()
        if let snapshot {
            try FileManager.default.createDirectory(at: scratch.storeURL, withIntermediateDirectories: true)
            try FileManager.default.copyItem(at: snapshot, to: scratch.dataFile)
        }
        store = try scratch.open { options in
            (options.log, options.buildsIndexes) = (ReadOnlyLog(log: log), false)
            options.clock = {
                Issue.record("The follower read the clock.")
                return .now
            }
            options.randomID = {
                Issue.record("The follower drew an ID.")
                return 1
            }
        }
        try FileManager.default.createSymbolicLink(
            atPath: scratch.storeURL.path + "/assets", withDestinationPath: leader.storeURL.path + "/assets")
    }
}

extension Simulation {
    func checkFollower() async throws {
        try await follower.store.catchUp()
        // The transcript needs the usual limits.
        try await Transcript(contentsOf: follower.store).expect(toEqual: Transcript(contentsOf: scratch.open()).text)
        try #require(
            try tokens(of: follower.store) == tokens(of: store) && follower.store.exported() == store.exported())
        // A restored store starts on its debris at its first write.
        try await store.catchUp()
        for copy in [store, follower.store] { await copy.settle() }
        // Indexes are each store's own, and each merges its buffered tables when it likes. `verify` checks those.
        let (own, copied) = (try RawTables(in: scratch.storeURL), try RawTables(in: follower.scratch.storeURL))
        for table in own.rows.keys
        where !["entries", "catalog", "buffer", "heads", "links", "requests", "accounts"].contains(table) {
            try #require(own[table] == copied[table], "\(table)")
        }
        try #require(try follower.store.verify().problems.isEmpty)
        count("follower agreed")
    }

    /// It comes last, as the model does not follow it.
    func eraseSomeone() async throws {
        let user = random.pick(["ann", "dee"] + guests.map(\.user))
        guard try store.exported().contains("\"\(user)\"") else { return }
        let zones = try ["ann", "dee"].filter { $0 != user }.flatMap { try store.privateDatabase(for: $0).zones() }
        let tokens = try zones.map { try $0.currentToken() }
        try await store.eraseUser(user, keepingContributions: random.chance(30))
        for (zone, token) in zip(zones, tokens) { _ = try await zone.allChanges(since: token) }
        try #require(try store.verify().problems.isEmpty && !store.exported().contains("\"\(user)\""))
        try await checkFollower()
        let copy = try Scratch()
        try await copy.open().replay(store.exported())
        count("user erased")
    }

    /// What is not part of ann's history, and so is not in the model.
    func keepHouse() async throws {
        let (dee, name) = (store.privateDatabase(for: "dee"), "file\(random.int(0...2))")
        let files = try await dee.createZone(named: "Files")
        switch random.int(0...11) {
        case 0...3:
            let asset = try await files.upload(chunks(photo(random.int(1...50))))
            if random.chance(60) { try await files.save(note(name, ["file": .asset(asset)]), savePolicy: .allKeys) }
        case 4:
            if try !files.records(for: [Record.ID(name)]).records.isEmpty { try await files.erase(Record.ID(name)) }
        case 5:
            try await random.chance(50) ? dee.purgeZone(named: "Files") : dee.deleteZone(named: "Files")
            try await dee.createZone(named: "Files").compact(before: .time(.distantFuture))
        case 6...7:
            clock.withLock { $0 += 90_000 }
            if try await store.collectAssets() > 0 { count("upload collected") }
        case 8:
            _ = try await Credentials(of: store).makeToken(.user, for: name)
            _ = try await Credentials(of: store).makeToken(for: name, roles: [], lasting: .seconds(3_600))
        case 9:
            try await Credentials(of: store).revoke(store.credentials().filter { $0.user == name })
            try await store.setBookmark(named: name, to: store.notifications().startToken)
        default:
            guard let zone = try database.zones().last else { return }
            try await random.chance(70)
                ? database.save(.zone(id: name, zone.id)) : database.deleteSubscription(withID: name)
        }
    }

    private func tokens(of store: Store) throws -> [ChangeToken] {
        let databases =
            ["ann", "dee"].map { store.privateDatabase(for: $0) } + guests.map { store.sharedDatabase(for: $0.user) }
        return try databases.flatMap { try [$0.currentToken()] + $0.zones().map { try $0.currentToken() } }
            + [store.notifications().startToken]
    }
}
