import Foundation
import Testing
import ZoneLog
import ZoneLogBytes
import ZoneLogStorage

@Suite struct OpeningTests {
    @Test func aNewStoreIsPrivateToItsOwner() throws {
        let scratch = try Scratch()
        #expect(try scratch.open().wasCreated)
        #expect(try !scratch.open().wasCreated)
        for (file, mode) in [("", 0o700), ("data.mdb", 0o600), ("lock.mdb", 0o600)] {
            let attributes = try FileManager.default.attributesOfItem(atPath: scratch.storeURL.path + "/" + file)
            #expect(attributes[.posixPermissions] as? Int == mode)
        }
    }

    @Test func whatIsNotAStoreIsRefusedAndLeftAlone() async throws {
        let scratch = try Scratch()
        await expectError(.storeNotFound) { try scratch.open { $0.createsIfMissing = false } }
        let file = scratch.url.appendingPathComponent("notes.txt")
        try Data("mine".utf8).write(to: file)
        await expectError(.incompatibleStore, mentioning: "other files") { try Store(at: scratch.url) }
        await expectError(.incompatibleStore, mentioning: "not a directory") { try Store(at: file) }
        await expectError(.invalidArguments) { try Store(at: #require(URL(string: "app:store"))) }
        await expectError(.invalidArguments, mentioning: "maximumSize") { try scratch.open { $0.maximumSize = -1 } }
        await expectError(.invalidArguments, mentioning: "limit") { try scratch.open { $0.limits.pageRecords = 0 } }
        #expect(try FileManager.default.contentsOfDirectory(atPath: scratch.url.path) == ["notes.txt"])
    }

    @Test(arguments: [("ZoneLog", 99, "format 99"), ("Other", 1, "not a ZoneLog store")])
    func aNewerOrForeignStoreIsRefusedUntouched(kind: String, version: Int, finding: String) async throws {
        let scratch = try Scratch()
        let layout = Layout(kind: kind, version: version, tables: [])
        try Environment(path: scratch.storeURL.path, layout: layout, mapSize: 1 << 20, createsIfMissing: true).close()
        let before = try Data(contentsOf: scratch.dataFile)
        await expectError(.incompatibleStore, mentioning: finding) { try scratch.open() }
        #expect(try Data(contentsOf: scratch.dataFile) == before)
    }

    @Test(arguments: [0, 0.000_1, 0.02, 0.5, 0.95])
    func aFileCutShortIsRefusedUntouched(fraction: Double) async throws {
        let fixture = try await Fixture()
        try await fixture.zone.modify(saving: notes(2_000, ["text": .string(String(repeating: "x", count: 200))]))
        fixture.store.close()
        let whole = try Data(contentsOf: fixture.scratch.dataFile)
        let cut = whole.prefix(Int(Double(whole.count) * fraction))
        try cut.write(to: fixture.scratch.dataFile)
        await expectError(.storeDamaged, mentioning: "backup") { try fixture.scratch.open() }
        #expect(try Data(contentsOf: fixture.scratch.dataFile) == cut)
    }

    @Test func aHealthyFileThatEndsEarlyOpens() throws {
        let scratch = try Scratch()
        let table = Table(index: 0, name: "rows")
        let layout = Layout(kind: "Test", version: 1, tables: [table])
        for round in 0..<30 as Range<UInt8> {
            let environment = try Environment(
                path: scratch.storeURL.path, layout: layout, mapSize: 1 << 26, createsIfMissing: true)
            #expect(
                try environment.read { try $0.value(for: [0], in: table)?.array } == (round == 0 ? nil : [round - 1]))
            try environment.write { transaction in
                try transaction.put([round], for: [0], in: table)
                for key in 0...200 + round {
                    try transaction.put(Data(count: 900).withView(ByteString.init), for: [1, key], in: table)
                }
                try transaction.deleteAll(withPrefix: [1], in: table)
            }
        }
    }

    @Test func aCreationThatWasCutOffStartsAgain() throws {
        let scratch = try Scratch()
        try FileManager.default.createDirectory(at: scratch.storeURL, withIntermediateDirectories: true)
        try Data("torn".utf8).write(to: scratch.storeURL.appendingPathComponent("data.mdb.new"))
        #expect(try scratch.open().wasCreated)
    }

    @Test func aStoreOpenedTwiceSurvivesEitherClosing() async throws {
        let fixture = try await Fixture()
        let alias = fixture.scratch.url.appendingPathComponent("alias")
        try FileManager.default.createSymbolicLink(at: alias, withDestinationURL: fixture.scratch.storeURL)
        let second = try Store(at: alias).privateDatabase(for: "ann").zone(named: "Chats")
        try await fixture.zone.save(note("a"))
        try await second.save(note("b", parent: "a"))
        fixture.store.close()
        await expectError(.storeClosed) { try fixture.zone.currentToken() }
        await expectError(.storeClosed) { try await fixture.zone.save(note("c")) }
        try await second.save(note("c"))
        #expect(try await second.names() == ["a", "b", "c"])
    }

    @Test(.timeLimit(.minutes(5))) func openingToReadDoesNotWaitForAWriter() async throws {
        let (entered, leave) = (AsyncStream<Void>.makeStream(), DispatchSemaphore(value: 0))
        let scratch = try Scratch()
        try await scratch.open().privateDatabase(for: "local").createZone(named: "Z")
        let stalled = try scratch.open {
            $0.clock = {
                entered.continuation.finish()
                leave.wait()
                return Date()
            }
        }
        async let written = stalled.privateDatabase(for: "local").zone(named: "Z").save(note("a"))
        for await _ in entered.stream {}
        #expect(try await Tool(in: scratch).shell("timeout 60 zonelog token store Z").status == 0)
        leave.signal()
        #expect(try await written.id == "a")
    }

    @Test func processesThatRaceToCreateAStoreAllWriteToIt() async throws {
        let tool = try Tool()
        let script = (0..<6).map { "echo '\(batch(operation("create", "n\($0)")))' | zonelog modify store Z &" }
        try await tool.shell(script.joined() + " wait")
        #expect(try await tool.run("changes", "store", "Z", "--json").recordNames().count == 6)
    }

    #if os(Linux)
    @Test func childProcessesInheritNoDescriptor() throws {
        let scratch = try Scratch()
        let store = try scratch.open()
        let descriptors = try FileManager.default.contentsOfDirectory(atPath: "/proc/self/fd").filter {
            (try? FileManager.default.destinationOfSymbolicLink(atPath: "/proc/self/fd/\($0)"))?.hasPrefix(
                scratch.storeURL.path) == true
        }
        #expect(descriptors.compactMap { Int32($0) }.map { fcntl($0, F_GETFD) & FD_CLOEXEC } == [1, 1, 1])
        store.close()
    }
    #endif
}
