import Foundation
import Testing
import ZoneLog
import ZoneLogHTTP
import ZoneLogStorage

@Suite(.timeLimit(.minutes(5))) struct WriteLockTests {
    let scratch: Scratch

    init() async throws {
        scratch = try Scratch()
        let store = try scratch.open()
        try await store.privateDatabase(for: "ann").createZone(named: "Chats").save(note("before"))
        store.close()
    }

    private func impatiently<Opened>(_ open: () throws -> Opened) rethrows -> Opened {
        try WriteLock.timeout.withValue(.seconds(1), operation: open)
    }

    private func expectRefusals(of write: @escaping @Sendable (Record) async throws -> Record) async {
        await withTaskGroup { group in
            for record in notes(5) {
                group.addTask {
                    _ = await expectError(.serviceUnavailable, mentioning: "write lock") { try await write(record) }
                }
            }
        }
        await expectError(.serviceUnavailable, mentioning: "write lock") { try await write(note("late")) }
    }

    @Test func writesGiveUpAreNeverAppliedAndWorkOnceTheLockIsFree() async throws {
        let store = try impatiently { try scratch.open() }
        let holder = try await LockHolder(of: scratch.storeURL)
        await expectRefusals { try await store.chats.save($0) }
        await expectError(.serviceUnavailable, mentioning: "write lock") { try store.checkHealth() }
        #expect(try await store.chats.names() == ["before"])

        holder.release()
        try await eventually { (try? store.checkHealth()) != nil }
        try await store.chats.save(note("after"))
        #expect(try await store.chats.names() == ["before", "after"])
        #expect(try store.verify().problems.isEmpty)
    }

    @Test func healthFailsThoughNobodyWrites() async throws {
        var settings = Server.Settings()
        settings.port = 0
        let server = try Server(store: impatiently { try scratch.open() }, settings: settings)
        let port = try #require(URL(string: server.url)?.port)
        func health() async throws -> Int {
            let client = try RawClient(port: port)
            await client.send(RawClient.head("GET", "/health", [:]))
            return await client.reply().status
        }
        #expect(try await health() == 200)
        let holder = try await LockHolder(of: scratch.storeURL)
        try await eventually { try await health() == 503 }
        holder.release()
        try await eventually { try await health() == 200 }
        await server.stop()
    }

    @Test func aWriteWaitsForALockThatIsFreedInTime() async throws {
        let store = try WriteLock.timeout.withValue(.seconds(300)) { try scratch.open() }
        let holder = try await LockHolder(of: scratch.storeURL)
        async let saved = store.chats.save(note("patient"))
        try await Task.sleep(for: .seconds(1))
        #expect(try await store.chats.names() == ["before"])
        try store.checkHealth()
        holder.release()
        #expect(try await saved.id == "patient")
    }

    @Test func aLongWriteInThisProcessIsWaitedFor() async throws {
        let (entered, leave) = (AsyncStream<Void>.makeStream(), DispatchSemaphore(value: 0))
        let slow = try scratch.open {
            $0.clock = {
                entered.continuation.finish()
                leave.wait()
                return Date()
            }
        }
        let store = try impatiently { try scratch.open() }
        async let first = slow.chats.save(note("first"))
        for await _ in entered.stream {}
        async let second = store.chats.save(note("second"))
        try await Task.sleep(for: .seconds(3))
        leave.signal()
        #expect(try await [first.id, second.id] == ["first", "second"])
    }

    @Test func aStoreClosesAndOpensAgainWhileTheLockIsHeld() async throws {
        let store = try impatiently { try scratch.open() }
        let holder = try await LockHolder(of: scratch.storeURL)
        await expectRefusals { try await store.chats.save($0) }
        store.close()
        await expectError(.storeClosed) { try store.chats.currentToken() }

        let again = try scratch.open()
        #expect(try await again.chats.names() == ["before"])
        await expectError(.serviceUnavailable) { try again.checkHealth() }
        await expectRefusals { try await again.chats.save($0) }
        holder.release()
        try await eventually { (try? again.checkHealth()) != nil }
        try await again.chats.save(note("after"))
        #expect(try await again.chats.names() == ["before", "after"])
    }

    /// A file that ends early is checked under the lock. This one lacks a byte for a while.
    @Test func anOpeningThatNeedsTheLockGivesUp() async throws {
        let holder = try await LockHolder(of: scratch.storeURL)
        let whole = try Data(contentsOf: scratch.dataFile)
        let file = try FileHandle(forWritingTo: scratch.dataFile)
        try file.truncate(atOffset: UInt64(whole.count - 1))
        for _ in 0..<2 {
            await expectError(.serviceUnavailable, mentioning: "write lock") {
                try await offThePool { try impatiently { try scratch.open() } }
            }
        }
        try file.write(contentsOf: whole)
        holder.release()
        try await eventually { (try? scratch.open()) != nil }
        try await scratch.open().chats.save(note("after"))
    }
}
