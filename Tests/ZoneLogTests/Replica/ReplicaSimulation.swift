import Foundation
import Testing
import ZoneLogBytes
import ZoneLogReplica
import ZoneLogStorage
import ZoneLogWeb

/// Three devices of two users, on a bad network. Between any two of a device's steps, anything else may happen.
///
/// Each save sets `v` to its own number and adds a key of its own, so the server's log shows each time it is applied.
/// Each transaction makes a receipt and adds one to its zone's counter, so the two agree in every commit.
final class ReplicaSimulation: @unchecked Sendable {
    private struct Device {
        let name: String
        let user: String
        var replica: Replica?
        var isOffline = false
        var isSyncing = false
    }

    private struct Crash: Error {}

    private static let zones = [
        ZoneID(name: "Chats", owner: "ann"), ZoneID(name: "Notes", owner: "ann"),
        ZoneID(name: ZoneID.defaultName, owner: "bo"),
    ]
    private static let names: [Record.ID] = ["a", "b", "c", "d", "e"]

    private var random: SeededRandom
    private let scratch: Scratch
    private var store: Store
    private var devices = [
        Device(name: "phone", user: "ann"), Device(name: "laptop", user: "ann"), Device(name: "tablet", user: "bo"),
    ]
    private(set) var proxy: MisbehavingProxy?
    private var isCalm = false
    private var late: [Line.Call] = []
    private var backup: (files: Scratch, applied: [Int64: Int], deletions: [String: Int])?
    private var restores = 0

    private var count: Int64 = 0
    /// Saves and deletions that have yet to be seen on the server or among the rejections.
    private var unseenSaves: [Int64: (device: Int, zone: ZoneID, id: Record.ID)] = [:]
    private var unseenDeletions: [(device: Int, zone: ZoneID, id: Record.ID)] = []
    private var applied: [Int64: Int] = [:]
    private var (deletionsMade, deletionsApplied): ([String: Int], [String: Int]) = ([:], [:])
    private var watched: [ZoneID: ChangeToken] = [:]
    private var unseenReceipts: Set<Record.ID> = []

    init(seed: UInt64, isBehindProxy: Bool = false) async throws {
        random = SeededRandom(state: seed)
        scratch = try Scratch()
        store = try scratch.open()
        try await store.privateDatabase(for: "ann").createZone(named: "Chats")
        try await store.chats.save(note("counter", type: "Counter", ["receipts": 0]))
        try await changeShare(joins: true)
        proxy = isBehindProxy ? try MisbehavingProxy(seed: seed, store: store) : nil
        proxy?.afterServing = { [unowned self] in try watchServer() }
        for index in devices.indices { try open(index) }
    }

    func run(steps: Int) async throws {
        for _ in 0..<steps { try await step() }
        isCalm = true
        proxy?.isCalm = true
        for index in devices.indices { devices[index].isOffline = false }
        for call in late { _ = try? await watching(call) }
        for device in devices + devices { try await device.replica?.sync() }

        for (index, device) in devices.enumerated() {
            let replica = try #require(device.replica)
            let shown =
                try store.privateDatabase(for: device.user).zones() + store.sharedDatabase(for: device.user).zones()
            #expect(
                try Set(replica.zones().map(\.id).filter { !$0.isDefault })
                    == Set(shown.map(\.id).filter { !$0.isDefault }))
            for zone in shown {
                #expect(
                    try await replica.zone(zone.id).records() == zone.sortedRecords(), "\(device.name) in \(zone.id)")
            }
            #expect(try replica.status().pendingEditCount == 0)
            for zone in shown {
                #expect(try replica.zone(zone.id).shares() == zone.shares(), "\(device.name) in \(zone.id)")
            }
            for edit in try replica.rejectedEdits() {
                #expect(Self.causes(in: edit.zoneID, for: device.user).contains(edit.error.code), "\(edit.error)")
                unseenReceipts.remove(edit.recordID)
                for key in edit.record?.changedKeys ?? [] { Int64(key.dropFirst()).map { unseenSaves[$0] = nil } }
                unseenDeletions.removeAll { edit.record == nil && $0 == (index, edit.zoneID, edit.recordID) }
            }
            replica.close()
        }
        #expect(unseenSaves.isEmpty && unseenDeletions.isEmpty && unseenReceipts.isEmpty, "Lost without a word")
        #expect(
            try store.chats.record(for: "counter")["receipts"]
                == .int64(Int64(store.chats.records(matching: Query("Receipt")).records.count)))
        // The devices' hooks hold on to this.
        devices = []
    }

    /// What the server can have against an edit here. Any other rejection was for a word that was not the server's.
    private static func causes(in zone: ZoneID, for user: String) -> [ZoneLogError.Code] {
        let isGuest = zone.owner != user
        return [.unknownItem, .referenceViolation, .batchRequestFailed, .serverResponseLost]
            + (isGuest || zone == zones[1] ? [.zoneNotFound] : []) + (isGuest ? [.permissionFailure] : [])
    }

    private func step() async throws {
        let index = random.int(0...2)
        switch random.int(0...99) {
        case 0..<36: try await edit(on: index)
        case 36..<43: try await transact(on: index)
        case 43..<45: proxy?.expireTokens()
        case 45..<78: try await sync(index)
        case 78..<82: devices[index].isOffline.toggle()
        case 82..<85: if !devices[index].isSyncing { try open(index) }
        case 85..<90: if !late.isEmpty { _ = try? await watching(late.removeFirst()) }
        case 90..<94: try await store.compact(before: .distantFuture)
        case 94..<95: try await changeShare(joins: random.chance(75))
        case 95..<97: try await changeShareFromDevices(joins: random.chance(75))
        default: try backUpOrRestore()
        }
        try watchServer()
    }

    private func open(_ index: Int) throws {
        devices[index].replica?.close()
        let device = devices[index]
        let web = proxy?.transport(for: device.user, device: device.name)
        let line = Line(user: device.user) { [self] in
            if let web { return web }
            var transport = StoreTransport(store, user: device.user, device: device.name)
            transport.pageSize = 2
            return transport
        }
        line.meddle { [self] name, call in try await carry(call, named: name, from: index) }
        var options = Replica.Options()
        (options.maximumSize, options.leapLength) = (1 << 24, index * 2)
        options.beforeWrite = { [self] in if !isCalm && devices[index].isSyncing && random.chance(2) { throw Crash() } }
        devices[index].replica = try Replica(
            at: scratch.url.appendingPathComponent(device.name), transport: line, options: options)
    }

    private func carry(_ call: @escaping Line.Call, named name: String, from index: Int) async throws -> any Sendable {
        guard !isCalm else { return try await watching(call) }
        let odds = name == "send" ? 15 : 3
        if random.chance(8) { try await step() }
        if name == "send" && random.chance(15) { late.append(call) }
        if devices[index].isOffline || random.chance(odds) { throw Line.down }
        if name != "create" && random.chance(odds) { _ = try? await watching(call) }
        let reply: Result<any Sendable, any Error>
        do { reply = .success(try await watching(call)) } catch { reply = .failure(error) }
        if random.chance(8) { try await step() }
        if random.chance(odds) { throw Line.down }
        return try reply.get()
    }

    private func sync(_ index: Int, by work: (Replica) async throws -> Void = { try await $0.sync() }) async throws {
        guard !devices[index].isSyncing else { return }
        devices[index].isSyncing = true
        defer { devices[index].isSyncing = false }
        do { if let replica = devices[index].replica { try await work(replica) } } catch is Crash {
            try open(index)
        } catch let error
            as ZoneLogError
        {
            let proxysCodes: [ZoneLogError.Code] = [.authenticationFailed, .requestRateLimited]
            guard error.code == .networkFailure || error.isRefusedByProxy || proxysCodes.contains(error.code) else {
                throw error
            }
        }
    }

    private func edit(on index: Int) async throws {
        guard let replica = devices[index].replica else { return }
        let wasSyncing = devices[index].isSyncing
        devices[index].isSyncing = false
        defer { devices[index].isSyncing = wasSyncing }
        let zone = replica.zone(random.pick([Self.zones[0], Self.zones[0], Self.zones[index == 2 ? 2 : 1]]))
        guard try zone.id.isDefault || replica.zones().contains(where: { $0.id == zone.id }) else {
            if index < 2 { try await replica.createZone(named: zone.id.name) }
            return
        }
        if zone.id == Self.zones[1] && random.chance(12) {
            unseenSaves = unseenSaves.filter { ($1.device, $1.zone) != (index, zone.id) }
            unseenDeletions.removeAll { ($0.device, $0.zone) == (index, zone.id) }
            return try await replica.deleteZone(named: zone.id.name)
        }
        let id = random.pick(Self.names)
        if random.chance(22) {
            // This drops any save of the record that the proxy refuses.
            if proxy != nil { unseenSaves = unseenSaves.filter { $0.value != (index, zone.id, id) } }
            unseenDeletions.append((index, zone.id, id))
            deletionsMade["\(devices[index].name) \(zone.id) \(id)", default: 0] += 1
            try await zone.delete(id)
            #expect(try zone.recordIfPresent(for: id) == nil)
            return
        }
        count += 1
        var record = try zone.recordIfPresent(for: id) ?? Record(type: "Note", name: id.name)
        (record["v"], record["e\(count)"]) = (.int64(count), 1)
        if let other = try zone.records().first(where: { $0.type == "Note" && $0.id < id && random.chance(30) }) {
            if random.chance(50) { record.parent = other.id }
            record["owner"] = .reference(to: other.id, action: .deleteSelf)
        }
        unseenSaves[count] = (index, zone.id, id)
        try await zone.save(record)
        #expect(try zone.recordIfPresent(for: id)?["v"] ?? .int64(count) == .int64(count))
    }

    private func transact(on index: Int) async throws {
        guard let zone = devices[index].replica?.chats, try zone.recordIfPresent(for: "counter") != nil else { return }
        let wasSyncing = exchange(&devices[index].isSyncing, with: false)
        defer { devices[index].isSyncing = wasSyncing }
        count += 1
        let receipt = note("receipt\(count)", type: "Receipt")
        unseenReceipts.insert(receipt.id)
        try await zone.transaction { edits in
            edits.save(receipt)
            edits.increment("receipts", of: "counter")
        }
    }

    private func changeShareFromDevices(joins: Bool) async throws {
        guard let share = try store.chats.shares().first else { return }
        if joins { try await sync(0) { try await $0.chats.invite("bo", to: share, permission: .readWrite) } }
        try await sync(2) { tablet in
            // The owner may have got in between.
            do {
                if joins { try await tablet.acceptShare(link: share.link) } else { try await tablet.chats.leave(share) }
            } catch ZoneLogError.Code.unknownItem, ZoneLogError.Code.zoneNotFound {}
        }
    }

    private func changeShare(joins: Bool) async throws {
        guard (try? store.chats.currentToken()) != nil else { return }
        let share = try await store.chats.share()
        guard joins else { return _ = try await store.chats.remove("bo", from: share) }
        try await store.chats.invite("bo", to: share, permission: random.chance(80) ? .readWrite : .readOnly)
        try await store.sharedDatabase(for: "bo").acceptShare(link: share.link)
    }

    private func backUpOrRestore() throws {
        guard let (files, then, deletions) = backup else {
            backup = (try Scratch(), applied, deletionsApplied)
            return _ = try backup.map { try store.backUp(to: $0.files.storeURL) }
        }
        guard restores == 0 else { return }
        store.close()
        try FileManager.default.removeItem(at: scratch.storeURL)
        try FileManager.default.copyItem(at: files.storeURL, to: scratch.storeURL)
        store = try scratch.open()
        proxy?.handler = WebHandler(store: store)
        (restores, applied, deletionsApplied) = (1, then, deletions)
        watched = try Dictionary(uniqueKeysWithValues: store.zones().map { ($0.id, try $0.currentToken()) })
    }

    private func watching(_ call: Line.Call) async throws -> any Sendable {
        let reply = try await call()
        try watchServer()
        return reply
    }

    private func watchServer() throws {
        let zones = try store.zones()
        for zone in zones {
            let now = try zone.currentToken()
            let since = watched[zone.id].flatMap { $0.incarnation == now.incarnation ? $0 : nil }
            guard since != now else { continue }
            for commit in try zone.history(since: since, limit: 10_000).commits {
                let types = commit.events.compactMap(\.change.record?.type)
                #expect(
                    types.contains("Receipt") == (types.contains("Counter") && commit.events[0].sequence > 1),
                    "A transaction was split")
                for event in commit.events { try count(event, by: commit.stamp.device ?? "", in: zone) }
            }
            watched[zone.id] = now
        }
        unseenDeletions.removeAll { deletion in
            (try? zones.first { $0.id == deletion.zone }?.record(for: deletion.id)) == nil
        }
    }

    private func count(_ event: Event, by device: String, in zone: Zone) throws {
        guard let record = event.change.record else {
            guard event.change.deletion?.cause == nil else { return }
            let key = "\(device) \(zone.id) \(event.change.id)"
            deletionsApplied[key, default: 0] += 1
            #expect(deletionsApplied[key] ?? 0 <= deletionsMade[key] ?? 0, "A deletion was applied twice")
            return
        }
        unseenReceipts.remove(record.id)
        let old = try zone.record(before: event.sequence)
        let added = record.fields.keys.filter { old?[$0] == nil }.compactMap { Int64($0.dropFirst()) }
        for number in Set(added + (record["v"] == old?["v"] ? [] : [record["v"]?.int64 ?? 0])) {
            applied[number, default: 0] += 1
            unseenSaves[number] = nil
            #expect(applied[number] == 1, "Save \(number) was applied twice")
        }
    }
}

struct ReplicaSimulationTests {
    @Test(.serialized, arguments: seeds(count: 8, inFull: 80))
    func everyDeviceEndsEqualToTheServer(seed: UInt64) async throws {
        try await ReplicaSimulation(seed: seed).run(steps: 60)
    }

    @Test(.serialized, arguments: seeds(count: 4, inFull: 24))
    func everyDeviceEndsEqualToTheServerBehindABadProxy(seed: UInt64) async throws {
        let world = try await ReplicaSimulation(seed: seed, isBehindProxy: true)
        try await world.run(steps: 60)
        #expect(world.proxy?.faultCount ?? 0 > 0)
    }
}
