import Foundation
import Testing
import ZoneLogReplica

/// Two of the owner's devices and a participant write at random to one zone. It keeps the state after each commit.
final class RandomHistory {
    /// A record without its tag and its last save.
    struct Contents: Equatable {
        let type: String
        let parent: Record.ID?
        let created: Stamp?
        let fields: [String: Value]
    }

    typealias State = [Record.ID: Record]

    static let names = (0..<9).map { Record.ID("r\($0)") }
    static let keys = ["a", "b", "owner", "held"]

    var random: SeededRandom
    let fixture: Fixture
    private(set) var past: [(token: ChangeToken, state: State, shared: Set<Record.ID>)] = []
    var store: Store { fixture.store }
    var zone: Zone { fixture.zone }

    init(seed: UInt64, _ configure: (inout Store.Options) -> Void = { _ in }) async throws {
        random = SeededRandom(state: seed)
        fixture = try await Fixture(configure)
        try await remember()
    }

    func state() async throws -> State {
        Dictionary(uniqueKeysWithValues: try await zone.sortedRecords().map { ($0.id, $0) })
    }

    static func contents(of state: State) -> [Record.ID: Contents] {
        state.mapValues { Contents(type: $0.type, parent: $0.parent, created: $0.created, fields: $0.fields) }
    }

    func share(_ root: Record.ID?) async throws {
        let made = if let root { try await zone.share(root) } else { try await zone.share() }
        let share = try await zone.invite("bo", to: made, permission: .readWrite)
        try await store.sharedDatabase(for: "bo").acceptShare(link: share.link)
    }

    func write(commits count: Int) async throws {
        let end = past.count + count
        for _ in 0..<count * 20 where past.count < end {
            let author = random.pick([
                zone, store.privateDatabase(for: "ann", device: "beta").zone(zone.id),
                store.sharedDatabase(for: "bo", device: "tablet").zone(zone.id),
            ])
            let now = try await state()
            let ids = Array(Self.names.shuffled(using: &random).prefix(random.int(1...3)))
            _ = try? await author.modify(ids.map { modification(of: $0, in: now, beside: ids) })
            try await remember()
        }
    }

    func remember() async throws {
        guard try zone.currentToken() != past.last?.token else { return }
        try await past.append((zone.currentToken(), state(), Set(zone.shares().compactMap(\.root))))
    }

    /// Only the last name changes its type, and nothing links to it. No reference dangles.
    private func modification(of id: Record.ID, in state: State, beside others: [Record.ID]) -> Modification {
        if state[id] != nil && random.chance(25) { return .delete(id) }
        let type = state[id]?.type ?? (id == Self.names.last ? random.pick(["Note", "Other"]) : "Note")
        var record = Record(type: type, name: id.name)
        let targets = Self.names.dropLast().filter { $0 != id && state[$0] != nil }
        for key in ["a", "b"] where random.chance(55) {
            record[key] = random.chance(15) ? nil : .int64(Int64(random.int(0...5)))
        }
        if random.chance(35) { record.parent = targets.isEmpty || random.chance(20) ? nil : random.pick(targets) }
        for (key, action, odds) in [("owner", Reference.Action.deleteSelf, 35), ("held", .validate, 10)]
        where random.chance(odds) {
            record[key] =
                targets.isEmpty || random.chance(30)
                ? nil : .reference(to: record.parent ?? random.pick(targets), action: action)
        }
        return .save(record, savePolicy: .changedKeys)
    }
}
