import Foundation
import Testing
import ZoneLog
import ZoneLogBytes

@testable import ZoneLogEngine

struct TurnTests {
    @Test func clientsTakeTurnsAndANewcomerGoesBeforeTheOneJustServed() {
        var turns = Turns<String>()
        for element in ["a1", "a2", "a3", "b1", "b2"] { turns.append(element, for: String(element.prefix(1))) }
        #expect(turns.take() == "a1")
        turns.append("c1", for: "c")
        #expect(turns.take { $0 != "b1" } == nil)
        #expect((0..<6).map { _ in turns.take() } == ["b1", "c1", "a2", "b2", "a3", nil])
        turns.append("a4", for: "a")
        #expect(turns.take() == "a4" && turns.isEmpty)
    }

    @Test func aWriteWaitsForOneOfAnotherUsersAndNotForAll() async throws {
        let fixture = try await Fixture()
        let (engine, order, isFree) = (fixture.store.engine, Locked<[String]>([]), Locked(false))
        try await withThrowingDiscardingTaskGroup { group in
            for (index, user) in (Array(repeating: "ann", count: 6) + ["bo"]).enumerated() {
                group.addTask {
                    try await engine.write(for: .user(user)) { _ in
                        order.withLock { $0.append(user) }
                        isFree.wait(until: { $0 }, then: { _ in })
                        return Decision(output: ())
                    }
                }
                try await eventually { order.withLock(\.count) == 1 && fixture.store.writerLoad.queueLength == index }
            }
            isFree.withLock { $0 = true }
            isFree.wakeWaiters()
        }
        #expect(order.withLock { $0.prefix(3) } == ["ann", "bo", "ann"])
    }

    @Test func aClientsBlockedTasksAndUnsentBytesHoldUpOnlyItsOwn() async throws {
        let (lanes, started, isFree) = (Lanes(), Locked(0), Locked(false))
        var hold: Lanes.Hold? = lanes["cy"].hold(Lanes.maximumHeldBytes)
        let paused = Task(executorPreference: lanes["cy"]) { lanes.heldBytes }
        let blocked = (0..<3 * Lanes.width).map { _ in
            Task(executorPreference: lanes["ann"]) {
                started.withLock { $0 += 1 }
                isFree.wait(until: { $0 }, then: { _ in })
            }
        }
        try await eventually { started.withLock { $0 } >= Lanes.width }
        #expect(await Task(executorPreference: lanes["bo"]) { started.withLock { $0 } }.value == Lanes.width)
        isFree.withLock { $0 = true }
        isFree.wakeWaiters()
        for task in blocked { await task.value }
        withExtendedLifetime(hold) {}
        hold = nil
        #expect(await paused.value == 0)
    }

    @Test func aScanStopsAtItsBudgetAndStillAsksForItsIndex() async throws {
        let fixture = try await Fixture { $0.limits.scanSteps = 500 }
        try await fixture.zone.modify(saving: (0..<1_000).map { note("n\($0)", ["n": .int64(Int64($0))]) })
        let query = Query("Note", where: .equal("n", 7))
        await expectError(.limitExceeded, mentioning: "scanSteps") { try fixture.zone.records(matching: query) }
        await expectError(.limitExceeded) { try fixture.zone.snapshot(at: .sequence(1_000)).records(matching: query) }
        try await eventually { (try? fixture.zone.records(matching: query).records.map(\.id)) == ["n7"] }
        #expect(try await fixture.zone.names().count == 1_000 && fixture.store.verify().problems.isEmpty)
    }

    @Test func aCancelledReadStopsPartwayEvenIfItIgnoresErrors() async throws {
        let fixture = try await Fixture()
        let reads = Locked(0)
        let task = Task {
            try fixture.zone.read { zone in
                withUnsafeCurrentTask { $0?.cancel() }
                for _ in 0..<10_000 where (try? zone.head(of: "a") == nil) == true { reads.withLock { $0 += 1 } }
            }
        }
        await #expect(throws: CancellationError.self) { try await task.value }
        #expect((1..<1_000).contains(reads.withLock { $0 }))
    }

    @Test func aLookupGoesBackThroughARecordOnceHoweverOftenItIsNamed() async throws {
        let fixture = try await Fixture { $0.limits.scanSteps = 500 }
        for number in 0..<50 {
            try await fixture.zone.save(note("a", ["n": .int64(Int64(number))]), savePolicy: .changedKeys)
        }
        let found = try fixture.zone.snapshot(at: .sequence(1)).records(for: Array(repeating: "a", count: 1_000))
        #expect(found.records.count { $0["n"] == 0 } == 1_000)
    }

    @Test func aSnapshotThatIsMadeAgainDoesNotReadTheLogAgain() async throws {
        let fixture = try await Fixture()
        try await fixture.zone.modify(saving: notes(10))
        let snapshot = try fixture.zone.snapshot(at: .sequence(10))
        _ = try await snapshot.recordPages().all()
        let saves = try fixture.store.engine.recentSnapshots.saves(at: snapshot.token) { throw CancellationError() }
        #expect(saves.contains(10))
    }

    /// The clock is read once in each decision, so it tells which thread made that.
    @Test(arguments: [0, 1, 3]) func aLargeCascadeIsDecidedOffTheWriterAndTakesWhatCameMeanwhile(interruptions: Int)
        async throws
    {
        let (threads, other) = (Locked<[Bool]>([]), Locked<Zone?>(nil))
        let fixture = try await Fixture { options in
            options.decidingSteps = 1
            options.clock = {
                guard let zone = other.withLock({ $0 }) else { return Date() }
                let isWriter = withUnsafeCurrentTask { $0 == nil }
                let count = threads.withLock {
                    $0.append(isWriter)
                    return $0.count { !$0 }
                }
                guard !isWriter && count <= interruptions else { return Date() }
                let done = DispatchSemaphore(value: 0)
                Task.detached {
                    _ = try? await zone.save(note("late\(count)", owned(by: "owner")))
                    done.signal()
                }
                done.wait()
                return Date()
            }
        }
        try await fixture.zone.modify(saving: [note("owner")] + notes(1_000, owned(by: "owner")))
        let second = try fixture.scratch.open()
        other.withLock { $0 = second.chats }
        try await fixture.zone.delete("owner")
        other.withLock { $0 = nil }
        // After three tries, the writer decides it.
        #expect(
            threads.withLock { $0 } == [true] + Array(repeating: false, count: min(3, interruptions + 1))
                + (interruptions == 3 ? [true] : []))
        #expect(try fixture.zone.recordCount() == 0 && fixture.zone.currentToken().head == 2 * (1_001 + interruptions))
        #expect(try fixture.store.verify().problems.isEmpty)
    }

    @Test func aNameMayBeSweptWhileItsReturnIsDecidedOffTheWriter() async throws {
        let other = Locked<Zone?>(nil)
        let fixture = try await Fixture { options in
            (options.decidingSteps, options.compactionStep) = (1, 1)
            options.clock = {
                guard withUnsafeCurrentTask(body: { $0 != nil }), let zone = other.withLock({ $0.take() }) else {
                    return Date()
                }
                let done = DispatchSemaphore(value: 0)
                // The heads are read after the clock, but from a snapshot that is older than this sweep.
                Task.detached {
                    let swept = try? await zone.compact(before: .time(.distantFuture)).eventCount
                    #expect(swept == 2)
                    done.signal()
                }
                done.wait()
                return Date()
            }
        }
        let text = Value.string(String(repeating: "x", count: 200))
        try await fixture.zone.modify(
            saving: [note("owner")] + notes(1_000, owned(by: "owner").merging(["text": text]) { $1 }))
        try await fixture.zone.save(note("back"))
        try await fixture.zone.delete("back")
        let stopped = Task {
            try await fixture.zone.compact(before: .time(.distantFuture)) { _ in withUnsafeCurrentTask { $0?.cancel() }
            }
        }
        await #expect(throws: CancellationError.self) { try await stopped.value }

        let second = try fixture.scratch.open()
        other.withLock { $0 = second.chats }
        try await fixture.zone.modify(saving: [note("back")], deleting: ["owner"])
        #expect(other.withLock { $0 == nil })
        #expect(try await fixture.zone.names() == ["back"])
        #expect(try fixture.store.verify().problems.isEmpty)
    }

    @Test func aLargeZonesRowsGoInStepsAndNoneIsLeftAfterAPurge() async throws {
        let fixture = try await Fixture { $0.bufferLimit = 64 }
        let store = fixture.store
        for name in ["Chats", "Other"] {
            let zone = try await fixture.database.createZone(named: name)
            try await zone.modify(saving: notes(300, prefix: "secret", owned(by: "x")))
            try await zone.buildIndexes(for: Query("Note", where: .equal("owner", Record.ID("x"))))
        }
        try await fixture.database.deleteZone(named: "Other")
        #expect(try store.verify().problems.isEmpty)
        try await fixture.database.purgeZone(named: "Other")
        try await fixture.database.purgeZone(named: "Chats")
        let bytes = try store.engine.read { try $0.bytesByTable() }
        #expect(["log", "heads", "links", "feed", "entries", "debris"].map { bytes[$0] } == [0, 0, 0, 0, 0, 0])
        #expect(try store.writerLoad.upkeep[.debris] != nil && store.verify().problems.isEmpty)
    }

    @Test func manyZonesAreCompactedInFewTransactions() async throws {
        let fixture = try await Fixture()
        let (store, zones) = (fixture.store, (0..<300).map { fixture.store.privateDatabase(for: "u\($0)").defaultZone })
        try await withThrowingDiscardingTaskGroup { group in
            for zone in zones {
                group.addTask { for _ in 0..<2 { try await zone.save(note("a"), savePolicy: .changedKeys) } }
            }
        }
        let before = try store.engine.read(\.transactionNumber)
        #expect(try await store.compact(before: .distantFuture).eventCount == 300)
        #expect(try store.engine.read(\.transactionNumber) - before < 450 && store.verify().problems.isEmpty)
    }

    @Test func anotherProcessesWriteWakesOnlyThoseThatItConcerns() async throws {
        let fixture = try await Fixture()
        let (concerned, others) = (fixture.zone.subscribe(), fixture.database.defaultZone.subscribe())
        let isWoken = Locked(false)
        let waiter = Task {
            await others.alarm.wait()
            isWoken.withLock { $0 = true }
        }
        let second = try fixture.scratch.open()
        try await second.chats.save(note("a"))
        await concerned.alarm.wait()
        let again = fixture.zone.subscribe()
        try await second.chats.save(note("b"))
        await again.alarm.wait()
        #expect(!isWoken.withLock { $0 })
        try await second.privateDatabase(for: "ann").defaultZone.save(note("c"))
        await waiter.value
    }

    @Test func aUserWithManySubscriptionsCatchesUpApartAndMissesNothing() async throws {
        let fixture = try await Fixture()
        let (bo, heard, isFree) = (fixture.store.privateDatabase(for: "bo"), Locked<[String: Int]>([:]), Locked(false))
        for number in 0..<20 { try await fixture.database.save(.query(id: "s\(number)", Query("Note"))) }
        try await bo.save(.database(id: "all"))
        let notifications = try fixture.store.notifications()
        let relay = Task {
            try await notifications.relay { batch in
                if batch.first?.user == "ann" { isFree.wait(until: { $0 }, then: { _ in }) }
                heard.withLock { for notification in batch { $0[notification.user, default: 0] += 1 } }
            }
        }
        try await fixture.zone.modify(saving: notes(100))
        try await bo.defaultZone.save(note("a"))
        try await fixture.zone.save(note("last"))
        try await eventually { heard.withLock { $0 } == ["bo": 1] }
        isFree.withLock { $0 = true }
        isFree.wakeWaiters()
        try await eventually { heard.withLock { $0 } == ["bo": 1, "ann": 2_020] }
        relay.cancel()
    }

    @Test func aChainOfFailingSavesDoesNotFollowTheCascadeAgainForEach() async throws {
        let decisions = Locked(0)
        let fixture = try await Fixture { options in

            options.clock = {
                decisions.withLock { $0 += 1 }
                return Date()
            }
        }
        try await fixture.zone.modify(saving: [note("owner")] + notes(1_000, owned(by: "owner")))
        let chain = (0..<50).map {
            note("link\($0)", ["next": .reference(to: Record.ID("link\($0 + 1)"), action: .validate)])
        }
        decisions.withLock { $0 = 0 }
        let result = try await fixture.zone.modify(saving: chain, deleting: ["owner"], options: .init(isAtomic: false))
        // A second would mean that it ran out of budget on the writer.
        #expect(try decisions.withLock { $0 } == 1 && result.savedRecords.isEmpty && fixture.zone.recordCount() == 0)
    }
}
