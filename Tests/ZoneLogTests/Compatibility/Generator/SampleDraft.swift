import Foundation
import ZoneLog
import ZoneLogBytes
import ZoneLogHTTP
import ZoneLogStorage

/// The samples while they are being written, and the order in which that happens.
final class SampleDraft {
    let scratch: Scratch
    let url: URL
    let log = ShortLog()
    var saved = SavedTexts()
    private(set) var store: Store
    private let ticks = Locked(0)

    var ann: Database { store.privateDatabase(for: "ann", device: "phone") }

    init() throws {
        scratch = try Scratch()
        url = scratch.url.appendingPathComponent("samples")
        store = try Self.open(scratch.url.appendingPathComponent("predecessor"), ticks: ticks, log: log, bufferLimit: 8)
    }

    func write() async throws {
        try await startFromAReplay()
        try await writeSchema()
        try await writeRecords()
        try await writeCatalog()
        try await writeCompactedZone()
        try await writeZoneLives()
        try await writeShares()
        try await writeRulesAndARevert()
        try await writeUsersToErase()
        try await writeZoneToLeaveUnfinished()

        // From here on, edits stay in the write buffer.
        try open()
        try await writeReplica()
        try keepTokens()
        try await writeSubscriptions()
        try await writeLateChanges()
        try await spendSubscription()
        try await stopACompactionAndAnErasure()
        try await writeWhatNoExportHas()
        try add(store.exported(), as: "export.jsonl")
        try add(saved.file, as: "saved.txt")
        store.close()
        try stopTidying()
        try AbridgedUpload(id: saved.text("upload-id"), in: url).abridge()
    }

    func add(_ text: String, as name: String) throws {
        try Data(text.utf8).write(to: url.appendingPathComponent(name))
    }

    func asset(_ text: String) throws -> Value {
        let file = scratch.url.appendingPathComponent(UUID().uuidString)
        try Data(text.utf8).write(to: file)
        return .asset(Asset(fileURL: file))
    }

    /// Only a replay leaves forgotten commits in the journal, and tokens that are ahead of the store.
    private func startFromAReplay() async throws {
        let gone = try await ann.createZone(named: "Gone")
        try await gone.save(note("lost"))
        try await ann.deleteZone(named: "Gone")
        try await gone.compact(before: .time(.distantFuture))
        let kinds = try await ann.createZone(named: "Kinds")
        try await kinds.save(note("root", ["text": "First"]))
        let export = try store.exported()
        try await kinds.save(note("undone"))
        try saved.keep(kinds.currentToken(), as: "expired-restored")
        try saved.keep(ann.currentToken(), as: "expired-database")
        try open(bufferLimit: 8)
        try await store.replay(export)
    }

    private func writeSchema() async throws {
        try await store.setSchema(Schema(ckdb: SampleContent.declaredSchema), environment: .production)
        let editor = store.publicDatabase(for: "bo", device: "desk", roles: ["Editor"])
        try await editor.defaultZone.save(
            note("welcome", type: "Notice", ["text": "Hi", "secret": "s", "weight": 2.5]))
        try await store.setSchema(environment: .development)
    }

    private func writeWhatNoExportHas() async throws {
        try add(store.schema().ckdb, as: "expected-exported-schema.ckdb")
        for (_, query) in SampleContent.queries { try await ann.zone(named: "Catalog").buildIndexes(for: query) }
        try await stopBuildingAnIndex()
        try add(store.schema().ckdb, as: "expected-schema.ckdb")
        try saved.keep(Folding.version, as: "folding-version")

        let upload = try await ann.zone(named: "Kinds").upload(
            AsyncStream { stream in
                stream.yield(SampleContent.pendingUpload)
                stream.finish()
            })
        try saved.keep(upload.id, as: "upload-id")
        try saved.keep(upload.checksum, as: "upload-checksum")

        let credentials = Credentials(of: store)
        try saved.keep(await credentials.makeToken(.api), as: "credential-api")
        try saved.keep(
            await credentials.makeToken(.user, for: "bo", roles: ["Editor", "Judge"]), as: "credential-user")
        try saved.keep(await credentials.makeToken(.admin), as: "credential-admin")
        try saved.keep(
            await credentials.addKey(pem: Data(SampleContent.serverKey.utf8), for: "robot", roles: ["Editor"]),
            as: "credential-key")
        try saved.keep(credentials.all().first?.created.microseconds, as: "credential-time")
        try saved.keep(
            await credentials.makeToken(for: "cy", roles: [], lasting: .seconds(86_400)).token,
            as: "credential-expiring")
        try await store.setBookmark(named: "webhook", to: saved.token("notification"))
    }

    func open(bufferLimit: Int = Layout.defaultBufferLimit) throws {
        store.close()
        store = try Self.open(url.appendingPathComponent("store"), ticks: ticks, log: log, bufferLimit: bufferLimit)
    }

    /// Its clock starts at `day(0)`, and gains a second and a microsecond at each reading.
    private static func open(_ directory: URL, ticks: Locked<Int>, log: ShortLog, bufferLimit: Int) throws -> Store {
        var options = Store.Options(maximumSize: 1 << 30, buildsIndexes: false)
        (options.log, options.bufferLimit, options.compactionStep, options.indexingStep) = (log, bufferLimit, 1, 5)
        options.clock = {
            ticks.withLock { count in
                count += 1
                return day(0) + Double(count) * 1.000_001
            }
        }
        return try Store(at: directory, options: options)
    }
}
