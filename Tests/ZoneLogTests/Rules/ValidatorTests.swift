import Foundation
import Testing
import ZoneLog
import ZoneLogBytes

@Suite struct ValidatorTests {
    @Test(arguments: [32, 0]) func itSeesWhatWouldHappenAndRefusesItems(decidingSteps: Int) async throws {
        let seen = Locked<Set<String>>([])
        let fixture = try await Fixture { options in
            options.decidingSteps = decidingSteps
            options.validator = { review in
                for change in review.changes {
                    let (old, new) = (
                        try review.record(for: change.id)?["n"]?.int64 ?? 0, change.record?["n"]?.int64 ?? 0
                    )
                    let line =
                        "\(review.user) \(review.zoneID.name) \(change.operation) \(change.recordType) \(old) \(new)"
                    _ = seen.withLock { $0.insert(line) }
                    if new < old { review.refuse(change, because: "It can only grow.") }
                }
            }
        }
        try await fixture.store.setRules([rule("$new.n != 13")])
        try await fixture.zone.modify(saving: [note("a", ["n": 1]), note("b", ["n": 2]), note("c", ["n": 3])])
        seen.withLock { $0 = [] }
        let items: [Modification] = [
            .update("a", .increment("n", by: 6)), .delete("b"), .update("c", .increment("n", by: 10)),
        ]
        let result = try await fixture.zone.modify(items, options: ModifyOptions(isAtomic: false))
        #expect(
            result.errors.map(\.code) == [.permissionFailure, .permissionFailure]
                && result.errors[0].message == "It can only grow.")
        #expect(seen.withLock { $0 } == ["ann Chats update Note 1 7", "ann Chats delete Note 2 0"])
        await expectError(.permissionFailure) { try await fixture.zone.modify(Array(items.prefix(2))) }
        #expect(try fixture.zone.records(for: ["a", "b", "c"]).records.map { $0["n"] } == [7, 2, 3])
    }

    @Test(.timeLimit(.minutes(10))) func waitingForADetachedWriteNeverHangsAZoneThatIsHeld() async throws {
        let store = Locked<Store?>(nil)
        let fixture = try await Fixture { options in
            options.validatorPatience = .milliseconds(50)
            options.validator = { review in
                guard review.changes.contains(where: { $0.id == "owner" }), let store = store.withLock({ $0 }) else {
                    return
                }
                let done = DispatchSemaphore(value: 0)
                Task.detached {
                    _ = try? await store.chats.save(note(UUID().uuidString))
                    done.signal()
                }
                done.wait()
            }
        }
        // The cascade is too large for the writer, and each inner write outdates its decision.
        try await fixture.zone.save(note("owner"))
        for part in 0..<10 {
            try await fixture.zone.modify(saving: notes(1_000, prefix: "\(part)-", owned(by: "owner")))
        }
        store.withLock { $0 = fixture.store }
        try await fixture.zone.delete("owner")
        store.withLock { $0 = nil }
        #expect(try fixture.zone.recordCount() == 3)
    }

    @Test func whatItThrowsFailsOnlyThatModify() async throws {
        struct Objection: Error {}
        let fixture = try await Fixture { $0.validator = { if $0.changes.count > 1 { throw Objection() } } }
        await #expect(throws: Objection.self) { try await fixture.zone.modify(saving: notes(2)) }
        try await fixture.zone.save(note("a"))
        #expect(try await fixture.zone.names() == ["a"])
    }

    @Test(.timeLimit(.minutes(10)), arguments: ["read", "task", "detached", "close"])
    func aCallBackIntoTheStoreThrowsAndDoesNotHang(way: String) async throws {
        let (store, codes) = (Locked<Store?>(nil), Locked<[ZoneLogError.Code?]>([]))
        let fixture = try await Fixture { options in
            if way == "detached" { options.validatorPatience = .milliseconds(50) }
            options.validator = { _ in
                guard let store = store.withLock({ $0.take() }) else { return }
                let done = DispatchSemaphore(value: 0)
                @Sendable func keep(_ error: any Error) { codes.withLock { $0.append((error as? ZoneLogError)?.code) } }
                @Sendable func write() async {
                    do { try await store.chats.save(note("inner")) } catch { keep(error) }
                    done.signal()
                }
                switch way {
                case "read": do { _ = try store.chats.recordCount() } catch { keep(error) }
                case "close": store.close()
                default:
                    _ = way == "task" ? Task(operation: write) : Task.detached(operation: write)
                    done.wait()
                }
            }
        }
        store.withLock { $0 = fixture.store }
        try await fixture.zone.save(note("outer"))
        #expect(
            codes.withLock { $0 }
                == (way == "close" ? [] : [way == "detached" ? .serviceUnavailable : .invalidArguments]))
        if way == "close" { try await eventually { (try? fixture.zone.recordCount()) == nil } }
        #expect(try await fixture.scratch.open().chats.names() == ["outer"])
    }
}
