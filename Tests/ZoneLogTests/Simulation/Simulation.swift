import Foundation
import Testing
import ZoneLog
import ZoneLogBytes

/// Runs random operations against a real store and the model, and compares them. A seed replays a run exactly.
final class Simulation {
    static let zoneNames = ["A", "B"]

    var random: SeededRandom
    var model = Model()
    let limits: Limits
    /// In a third of the runs. Those never go back to format 1, which had none.
    let rules: ModelRules?
    private(set) var store: Store
    let clock = Locked(Date(timeIntervalSince1970: 1_700_000_000))
    /// Versions that writers have seen, to edit later, when they may be stale.
    var seen: [Record] = []
    var tags: Set<String> = []
    /// How often each notable thing happened, to show that the runs reach it.
    var tally: [String: Int] = [:]

    let scratch: Scratch
    private let ids: Locked<SeededRandom>
    private var lastNumber = 0
    /// A copy that is kept up to date by replaying longer and longer exports.
    var mirror: Scratch?
    private(set) var follower: Follower
    private var log = MemoryLog()
    private var backup: (copy: Scratch, lastGroup: Int, model: Model)?
    private(set) var devices: [SimulatedDevice] = []
    var guests = ["bo", "cy"].map { SimulatedGuest(user: $0) }
    /// Compactions and restores, after which a token may have expired.
    var upsets = 0
    var endOfLastFold: ChangeToken?
    private var zoneList = SimulatedZoneList()

    var database: Database { store.privateDatabase(for: "ann") }

    init(seed: UInt64) throws {
        random = SeededRandom(state: seed)
        ids = Locked(SeededRandom(state: ~seed))
        var limits = Limits()
        limits.parentDepth = random.pick([4, 128])
        limits.ownedRecords = random.pick([3, nil])
        limits.pageBytes = random.pick([2_000, 1 << 20])
        self.limits = limits
        rules = seed % 3 == 2 ? ModelRules() : nil
        scratch = try Scratch()
        store = try Self.open(scratch, limits: limits, clock: clock, ids: ids, log: log)
        follower = try Follower(of: scratch, by: log)
        devices = (0..<4).map { _ in SimulatedDevice(random: &random) }
    }

    private static func open(
        _ scratch: Scratch, limits: Limits, clock: Locked<Date>, ids: Locked<SeededRandom>, log: MemoryLog
    ) throws
        -> Store
    {
        try scratch.open {
            ($0.limits, $0.bufferLimit, $0.compactionStep, $0.buildsIndexes) = (limits, 40, 1, false)
            // In a quarter of the runs, every modify is decided off the writer thread.
            if limits.ownedRecords == nil && limits.parentDepth == 4 { $0.decidingSteps = 0 }
            $0.log = log
            $0.clock = { clock.withLock { $0 } }
            $0.randomID = { ids.withLock { $0.next() } }
        }
    }

    func run(steps: Int) async throws {
        let types = ["Note", "Folder", "Other"].map {
            "RECORD TYPE \($0) (a REFERENCE, ab LIST<REFERENCE>, b STRING, n INT64, tags LIST<STRING>);"
        }
        try await store.setSchema(Schema(ckdb: "DEFINE SCHEMA " + types.joined()))
        if rules != nil { try await store.setRules(ModelRules.forStore()) }
        for name in Self.zoneNames { try await createZone(name) }
        for _ in 0..<steps {
            // The clock goes backwards as well as forwards.
            let tick = Double(random.int(-20...60))
            clock.withLock { $0 += tick }
            let zone = random.chance(80) ? "A" : "B"
            switch random.int(0...333) {
            case 0..<90: try await modify(zone)
            case 90..<165: try stepDevice(random.int(0...devices.count - 1))
            case 165..<170: devices[random.int(0...devices.count - 1)] = SimulatedDevice(random: &random)
            case 170..<178: try zoneList.step(in: self)
            case 178..<183: try await checkHistory(zone)
            case 183..<188: try checkFetch(zone)
            case 188..<194: try await createZone(zone)
            case 194..<196: try await endZone(random.pick(Self.zoneNames), purging: random.chance(50))
            case 196..<206: try await checkPast(zone)
            case 206..<213: try await compact(zone)
            case 213..<217: try await erase(zone)
            case 217..<219: try await moveToReplay()
            case 219..<221: try await updateMirror()
            case 221..<229: try await checkQuery(zone)
            case 229..<257: try await changeShare(zone)
            case 257..<287: try await modifyAsGuest(zone)
            case 287..<305: try await keepHouse()
            case 305..<309: try await checkFollower()
            case 309..<321: try await churnShares(zone)
            case 321..<327: try await saveAndShare(zone)
            case 327..<330 where rules == nil: try await migrate()
            default: try await reopen()
            }
            for index in guests.indices { try await stepGuest(index) }
        }
        for index in devices.indices { while try stepDevice(index) {} }
        while try zoneList.step(in: self) {}
        for zone in Self.zoneNames { try await checkHistory(zone) }
        try verify()
        try await checkFollower()
        try await eraseSomeone()
    }

    @discardableResult
    private func stepDevice(_ index: Int) throws -> Bool {
        var device = devices[index]
        defer { devices[index] = device }
        return try device.step(in: self)
    }

    func nextNumber() -> Int {
        lastNumber += 1
        model.journal.append(lastNumber)
        return lastNumber
    }

    func count(_ occurrence: String) {
        tally[occurrence, default: 0] += 1
    }

    /// The error that using a zone has to give, if it does not exist.
    func absence(of name: String) -> ZoneLogError.Code? {
        model.zones[name] != nil ? nil : model.purged.contains(name) ? .userDeletedZone : .zoneNotFound
    }

    private func createZone(_ name: String) async throws {
        try await database.createZone(named: name)
        guard model.zones[name] == nil else { return }
        let incarnation = nextNumber()
        model.zones[name] = Model.Zone(incarnation: incarnation)
        model.everyIncarnation.insert(incarnation)
        model.purged.remove(name)
    }

    private func endZone(_ name: String, purging: Bool) async throws {
        guard model.zones[name] != nil else { return }
        try await purging ? database.purgeZone(named: name) : database.deleteZone(named: name)
        _ = nextNumber()
        model.zones[name] = nil
        if purging { model.purged.insert(name) }
    }

    /// Restarts the server, and takes or restores a backup.
    private func reopen() async throws {
        if let backup, random.chance(50) {
            try await restart(from: backup.copy, after: backup.lastGroup)
            (model, mirror, upsets) = (backup.model, nil, upsets + 1)
        } else {
            let copy = try Scratch()
            try store.backUp(to: copy.storeURL)
            backup = (copy, log.last, model)
            store.close()
            store = try Self.open(scratch, limits: limits, clock: clock, ids: ids, log: log)
        }
    }

    /// For when the history has been rewritten.
    func forgetCopies() {
        (backup, mirror) = (nil, nil)
    }

    /// Carries on in a copy, with a new log and a new follower.
    func restart(from copy: Scratch, after lastGroup: Int) async throws {
        try await checkFollower()
        store.close()
        try FileManager.default.removeItem(at: scratch.storeURL)
        try FileManager.default.copyItem(at: copy.storeURL, to: scratch.storeURL)
        log = MemoryLog(after: lastGroup)
        follower = try Follower(of: scratch, by: log, from: copy.dataFile)
        store = try Self.open(scratch, limits: limits, clock: clock, ids: ids, log: log)
    }

    /// Leaves indexes behind, for compaction, erasure, restores and `verify` to meet.
    private func checkQuery(_ name: String) async throws {
        guard let rows = model.zones[name]?.rows else { return }
        let (zone, number) = (database.zone(named: name), Int64(random.int(0...5)))
        let (filter, passes) = random.pick(
            [
                (.greater("n", than: number), { $0["n"]?.int64 ?? 0 > number }),
                (.anyWord(of: "\(number)"), { $0["b"]?.string?.hasPrefix("\(number)") == true }),
            ] as [(Filter, ([String: Value]) -> Bool)])
        try await zone.buildIndexes(for: Query("Note", where: filter))
        let found = try await zone.queryPages(matching: Query("Note", where: filter), limit: 2).all().flatMap(\.records)
        try #require(found.map(\.id) == rows.filter { $1.type == "Note" && passes($1.fields) }.keys.sorted())
    }

    private func checkFetch(_ name: String) throws {
        guard let zone = model.zones[name] else { return }
        let id = random.pick(Self.recordIDs)
        let found = try database.zone(named: name).records(for: [id]).records.first
        try #require(found.map(Model.Row.init) == zone.rows[id])
        try #require(try database.zone(named: name).recordCount() == zone.rows.count)
    }

}
