import Foundation
import Testing
import ZoneLog
import ZoneLogHTTP

/// A failure here means that a store which a user has would not open whole. Mend the code, and never the samples.
@Suite(.enabled(if: Samples.suitThisMachine), .timeLimit(.minutes(5)))
struct SampleStoreTests {
    @Test(arguments: Samples.formats) func itVerifiesAndReadsBackWhole(format: Int) async throws {
        let samples = try Samples(format: format)
        let store = try samples.openStore()
        #expect(try store.verify().problems.isEmpty)
        try await Transcript(contentsOf: store).expect(toEqual: samples.text("expected-contents.txt"))
        #expect(try store.schema() == Schema(ckdb: samples.text("expected-schema.ckdb")))
        #expect(try store.schemaEnvironment() == .development)
    }

    @Test(arguments: Samples.formats) func savedTokensCursorsAndRequestIDsGetTheirAnswers(format: Int) async throws {
        let samples = try Samples(format: format)
        try await Transcript(answersOf: samples.openStore(), to: samples.saved())
            .expect(toEqual: Transcript.answers(in: samples, of: format))
    }

    @Test(arguments: Samples.formats) func itsLogAloneGivesTheSameAnswers(format: Int) async throws {
        let samples = try Samples(format: format)
        let store = try samples.openStore()
        try await store.repair()
        try await Transcript(contentsOf: store).expect(toEqual: samples.text("expected-contents.txt"))
        try await Transcript(answersOf: store, to: samples.saved())
            .expect(toEqual: Transcript.answers(in: samples, of: format))
    }

    /// A transcript only shows that the answers have not changed. These show that they are what was written.
    @Test(arguments: Samples.formats) func itHoldsTheValuesThatWereSaved(format: Int) async throws {
        let samples = try Samples(format: format)
        let ann = try samples.openStore().privateDatabase(for: "ann")
        let kinds = ann.zone(named: "Kinds")
        let everything = try kinds.record(for: "everything")
        #expect(everything.fields.filter { $0.value.assets.isEmpty } == SampleContent.values)
        #expect(everything["integer"]?.int64 == -1_234_567_890_123 && everything["double"]?.double == 0.1)
        #expect(everything["location"]?.location?.course == 270 && everything["bytes"]?.bytes?.last == 255)
        let asset = try #require(everything["asset"]?.asset)
        #expect(try await kinds.bytes(of: asset).reduce(Data(), +) == Data("One asset".utf8))

        let parent = try ann.zone(named: "Compacted").record(for: "parent")
        #expect(parent.created?.time == day(-400) && parent.modified?.time == day(-200))
        #expect(parent.created?.user == "ann" && parent.created?.device == "phone")
        #expect(try ann.subscriptions() == SampleContent.subscriptions)
        let share = try #require(ann.zone(named: "Family").shares().first { $0.root == "web" })
        #expect(share.recordName == "web-share" && share.recordFields?.contains("From the web") == true)
    }

    @Test(arguments: Samples.formats) func expiredTokensSayWhy(format: Int) async throws {
        let samples = try Samples(format: format)
        let (ann, saved) = (try samples.openStore().privateDatabase(for: "ann"), try samples.saved())
        for (token, zone, expiry): (String, String, ZoneLogError.Expiry) in [
            ("expired-compacted", "Compacted", .compacted), ("expired-recreated", "Recreated", .zoneRecreated),
            ("expired-restored", "Kinds", .restored),
        ] {
            let error = await expectError(.changeTokenExpired) {
                try ann.zone(named: zone).changes(since: saved.token(token))
            }
            #expect(error?.expiry == expiry)
        }
    }

    @Test(arguments: Samples.formats) func queriesUseTheStoredIndexes(format: Int) async throws {
        let samples = try Samples(format: format)
        let catalog = try samples.openStore().privateDatabase(for: "ann").zone(named: "Catalog")
        // A toolchain with a newer Unicode rightly sets the stored ones aside.
        let areStale = try samples.saved().text("folding-version") != String(Folding.version)
        for (name, query) in SampleContent.queries {
            if areStale { try await catalog.buildIndexes(for: query) }
            let page = try catalog.records(matching: query)
            let scanned = try catalog.page(of: query, limit: nil, cursor: nil, usingIndexes: false)
            #expect(!page.plan.isScan && page.plan.recordsRead < 10, "\(name): \(page.plan)")
            #expect(!page.records.isEmpty && page.records == scanned.records, "\(name)")
        }
    }

    @Test(arguments: Samples.formats) func itsCredentialsStillSignIn(format: Int) async throws {
        let samples = try Samples(format: format)
        let (store, saved) = (try samples.openStore(), try samples.saved())
        let credentials = try Credentials(of: store).all().filter { $0.expiry == nil }
        #expect(credentials.map(\.kind) == [.api, .user, .admin, .key])
        #expect(credentials.map(\.user) == [nil, "bo", nil, "robot"])
        #expect(credentials.map(\.roles) == [[], ["Editor", "Judge"], [], ["Editor"]])
        #expect(try credentials.first?.created.microseconds == Int64(saved.text("credential-time")))
        let secrets = try ["api", "user", "admin", "key"].map { try saved.text("credential-\($0)") }
        #expect(try credentials.map(\.id) == secrets.map(Credentials.id))
        #expect(try Credentials.key(fromPEM: Data(SampleContent.serverKey.utf8)).id == secrets[3])

        var settings = Server.Settings()
        settings.port = 0
        let server = try Server(store: store, settings: settings)
        let client = try RawClient(port: URL(string: server.url)?.port ?? 0)
        let target = "/database/1/iCloud.test/development/public/users/caller?ckWebAuthToken=\(secrets[1])"
        await client.send(RawClient.head("GET", target, [:]))
        #expect(await client.reply().json["userRecordName"].string == "bo")
        await server.stop()
    }

    @Test(arguments: Samples.formats) func aPendingUploadCanBeSavedWithinItsDay(format: Int) async throws {
        let samples = try Samples(format: format)
        let (store, saved) = (try samples.openStore(at: day(0) + 3_600), try samples.saved())
        let upload = try Asset(
            id: saved.text("upload-id"), size: SampleContent.pendingUpload.count,
            checksum: #require(UInt64(saved.text("upload-checksum"))))
        #expect(try await store.collectAssets() == 0)
        let kinds = store.privateDatabase(for: "ann").zone(named: "Kinds")
        try await kinds.save(note("uploaded", ["file": .asset(upload)]))
        #expect(try await kinds.bytes(of: upload).reduce(Data(), +) == SampleContent.pendingUpload)
    }

    @Test(arguments: Samples.formats) func onlyThePendingUploadIsCollectedAfterItsDay(format: Int) async throws {
        let samples = try Samples(format: format)
        let store = try samples.openStore(at: day(2))
        #expect(try await store.collectAssets() == 1)
        #expect(try store.verify().problems.isEmpty)
    }

    @Test(arguments: Samples.formats) func newWritesMeetTheOldLinksSharesIndexesAndGrants(format: Int) async throws {
        let samples = try Samples(format: format)
        let store = try samples.openStore()
        let own = store.privateDatabase(for: "ann").zone(named:)
        let before = try own("Kinds").currentToken()
        try await own("Kinds").delete("kept-owner")
        #expect(try await own("Kinds").allChanges(since: before).map(\.id) == ["kept-owned", "kept-owner"])
        for held: Record.ID in ["pinned", "child"] {
            await expectError(.referenceViolation) { try await own("Kinds").delete(held) }
        }

        try await own("Family").save(note("train", parent: "trip"))
        #expect(try await store.sharedDatabase(for: "bo").zone(own("Family").id).names().contains("train"))

        try await own("Catalog").modify(saving: [note("new", type: "Item", ["colour": "red"])], deleting: ["item0"])
        let red = try own("Catalog").records(matching: Query("Item", where: .equal("colour", "red")))
        #expect(red.records.map(\.id) == ["item10", "item15", "item20", "item25", "item5", "late", "new"])

        let notice = note("new", type: "Notice")
        await expectError(.permissionFailure) { try await store.publicDatabase(for: "cy").defaultZone.save(notice) }
        try await store.publicDatabase(for: "cy", roles: ["Editor"]).defaultZone.save(notice)

        #expect(try store.verify().problems.isEmpty)
        try await store.compact(before: .distantFuture)
        store.close()
        #expect(try samples.openStore().verify().problems.isEmpty)
    }
}
