import ZoneLogState

/// Drops the parts of a revert that would break a link, and puts the rest in an order that breaks none on the way.
struct RevertLinks {
    private typealias KeyedLink = (key: String, target: Record.ID, holds: Bool)

    private(set) var steps: [Record.ID: RevertStep]
    private(set) var leftovers: [Revert.Leftover] = []

    private let zone: ZoneReader
    /// The first event that may be undone.
    private let start: Int
    /// By name, the events since then at which another record or none came to have it, latest first.
    private var holders: [Record.ID: [StoredEvent]] = [:]
    /// Whether an owner that is absent was once there for the record to lose. Otherwise the reference may dangle, as it did.
    private let isMissed: (Record.ID) throws -> Bool
    /// The links that each save would leave its record with.
    private var links: [Record.ID: [KeyedLink]] = [:]
    /// By target, the saves that at first had a link to it.
    private var sources: [Record.ID: [Record.ID]] = [:]
    /// Those that were to come back, and cannot.
    private var abandoned: Set<Record.ID> = []
    /// Live records that go back to an earlier type. Each takes a deletion, and then a save in a later commit.
    private var retyped: Set<Record.ID> = []
    /// The saves that wait for those deletions.
    private var late: Set<Record.ID> = []

    init(
        of steps: [Record.ID: RevertStep], since start: Int, in zone: ZoneReader,
        isMissed: @escaping (Record.ID) throws -> Bool
    ) throws {
        (self.steps, self.start, self.zone, self.isMissed) = (steps, start, zone, isMissed)
        for (id, step) in steps {
            guard let record = try step.target?.record(in: zone) else { continue }
            links[id] = record.keyedLinks
            for target in Set(links[id]?.map(\.target) ?? []) { sources[target, default: []].append(id) }
            if let type = try zone.liveEvent(for: id)?.header().type.string, type != record.type { retyped.insert(id) }
        }
        repeat {
            try dropBrokenSaves(among: Array(links.keys))
            while try dropCycles() {}
            try findLateSaves()
        } while try dropNeededDeletions()
    }

    /// Each stage is a list of groups, which are never parted. No commit has steps of two stages.
    func stages() throws -> [[[RevertStep]]] {
        let going = steps.values.filter { $0.target == nil || retyped.contains($0.id) }.map(\.id)
        let deletions = try Self.groups(of: Set(going)) { try storedTargets(of: $0) }.reversed().map { group in
            group.map { RevertStep(id: $0, head: steps[$0]?.head) }
        }
        let saved = Set(steps.values.filter { $0.target != nil }.map(\.id))
        return try [saves(saved.subtracting(late)) + deletions, saves(saved.intersection(late))]
    }

    private func saves(_ ids: Set<Record.ID>) throws -> [[RevertStep]] {
        try Self.groups(of: ids) { id in
            // Its nearest ancestor that moves goes first too, or two moves could make a cycle between them.
            var ancestor = try parent(of: id)
            while let next = ancestor, !ids.contains(next) { ancestor = try parent(of: next) }
            return try (ancestor.map { [$0] } ?? []) + (links[id] ?? []).map(\.target).filter(isNew)
        }.map { group in
            try group.compactMap { id in
                var step = steps[id]
                if retyped.contains(id) { step?.head = nil }
                step?.targets = try newTargets(of: id)
                return step
            }
        }
    }

    /// Not those that the revert puts in a namesake's place, whose own steps watch over them.
    private func newTargets(of id: Record.ID) throws -> [(id: Record.ID, created: Stamp, isNew: Bool)] {
        try (links[id] ?? []).compactMap { link in
            guard steps[id]?.isUpdate == false || steps[id]?.target?.sources[link.key] != nil,
                let save = try outcome(of: link.target), case let isLive = try isLive(link.target),
                !isLive || steps[link.target]?.isUpdate != false
            else { return nil }
            return (link.target, try save.header().created, !isLive)
        }
    }

    /// A save of the record that will have this name.
    private func outcome(of id: Record.ID) throws -> StoredEvent? {
        try (steps[id]?.target?.base).map(zone.event) ?? zone.liveEvent(for: id)
    }

    private func isLive(_ id: Record.ID) throws -> Bool { try zone.head(of: id)?.isDeletion == false }
    private func isNew(_ id: Record.ID) throws -> Bool { try links[id] != nil && (retyped.contains(id) || !isLive(id)) }

    private func parent(of id: Record.ID) throws -> Record.ID? {
        guard let links = links[id] else { return try zone.liveEvent(for: id)?.header().parentID }
        return links.last.flatMap { $0.key == RevertStep.Version.parentKey ? $0.target : nil }
    }

    private func storedTargets(of id: Record.ID) throws -> [Record.ID] {
        try zone.liveEvent(for: id).map { try Link.outgoing(from: $0.header()).map(\.record) } ?? []
    }

    private mutating func dropBrokenSaves(among ids: [Record.ID]) throws {
        var pending = ids
        while let id = pending.popLast() {
            let broken = try (links[id] ?? []).filter { link in
                guard let target = try outcome(of: link.target) else {
                    return try link.holds || abandoned.contains(link.target) || isMissed(link.target)
                }
                guard let step = steps[id],
                    let source = step.target?.sources[link.key] ?? (step.isUpdate ? nil : step.target?.base)
                else { return false }
                // Another record with the name may be anyone's, and in any share.
                return try holder(of: link.target, linkedAt: source)?.isSameRecord(as: target) == false
            }
            pending += try drop(Set(broken.map(\.key)), of: id, because: .targetGone)
        }
    }

    /// A save of the record that had a name when a save linked to it, or just before `start` if that is later.
    private mutating func holder(of name: Record.ID, linkedAt save: Int) throws -> StoredEvent? {
        if holders[name] == nil {
            var found: [StoredEvent] = []
            try zone.forEachVersion(from: zone.head(of: name)?.sequence) { event in
                if let later = found.last, try !later.isDeletion && !event.isDeletion && later.isSameRecord(as: event) {
                    found.removeLast()
                }
                found.append(event)
                return event.sequence >= start
            }
            holders[name] = found
        }
        let point = try save < start ? start - 1 : zone.event(at: save).context().commit.upperBound
        return holders[name]?.first { $0.sequence <= point }.flatMap { $0.isDeletion ? nil : $0 }
    }

    /// - Returns: Whether there were any.
    private mutating func dropCycles() throws -> Bool {
        var ancestry = Ancestry { [self] in try parent(of: $0) }
        for id in links.keys { _ = try ancestry.depth(of: id) }
        let moved = try ancestry.recordsInCycles.filter {
            try links[$0] != nil && parent(of: $0) != zone.liveEvent(for: $0)?.header().parentID
        }
        for id in moved {
            try dropBrokenSaves(among: drop([RevertStep.Version.parentKey], of: id, because: .cycle))
        }
        return !moved.isEmpty
    }

    /// A record that is there keeps those fields as they are. One that was to come back stays away.
    /// - Returns: The saves that may now be broken.
    private mutating func drop(_ keys: Set<String>, of id: Record.ID, because reason: Revert.Leftover.Reason) throws
        -> [Record.ID]
    {
        guard !keys.isEmpty, let step = steps[id] else { return [] }
        guard step.isUpdate else {
            leftovers.append(Revert.Leftover(id, key: nil, reason: reason))
            (steps[id], links[id]) = (nil, nil)
            retyped.remove(id)
            abandoned.insert(id)
            return sources[id] ?? []
        }
        for key in keys where steps[id]?.target?.sources.removeValue(forKey: key) != nil {
            leftovers.append(Revert.Leftover(id, key: key, reason: reason))
        }
        if steps[id]?.target?.sources.isEmpty == true { steps[id] = nil }
        links[id] = try steps[id]?.target?.record(in: zone).keyedLinks
        return []
    }

    private mutating func findLateSaves() throws {
        var pending = Array(retyped)
        late = []
        while let id = pending.popLast() {
            guard late.insert(id).inserted, try isNew(id) else { continue }
            pending += (sources[id] ?? []).filter { links[$0] != nil }
        }
    }

    /// - Returns: Whether it dropped a change of type, whose save the others may have counted on.
    private mutating func dropNeededDeletions() throws -> Bool {
        let retypedCount = retyped.count
        func goes(_ id: Record.ID) -> Bool { steps[id] != nil && (links[id] == nil || retyped.contains(id)) }
        var needed = try steps.keys.filter { id in
            guard goes(id) else { return false }
            var isNeeded = try zone.isRoot(id)
            try zone.forEachLink(to: id) {
                isNeeded = isNeeded || (!goes($0.record) && (links[$0.record] == nil || late.contains($0.record)))
            }
            return isNeeded
        }
        needed += links.values.joined().map(\.target).filter { goes($0) && !retyped.contains($0) }
        while let id = needed.popLast() {
            guard goes(id) else { continue }
            leftovers.append(Revert.Leftover(id, key: nil, reason: .stillNeeded))
            (steps[id], links[id]) = (nil, nil)
            retyped.remove(id)
            needed += try storedTargets(of: id)
        }
        return retyped.count < retypedCount
    }

    /// Puts each after those that it needs. Those that need each other share a group.
    private static func groups(of ids: Set<Record.ID>, needing needs: (Record.ID) throws -> [Record.ID]) rethrows
        -> [[Record.ID]]
    {
        var (groups, open, onPath): ([[Record.ID]], [Record.ID], Set<Record.ID>) = ([], [], [])
        // Those on the path that something in `open` is waiting for.
        var (awaited, seen): (Set<Record.ID>, Set<Record.ID>) = ([], [])
        for start in ids.sorted() {
            var stack: [(id: Record.ID, isFinished: Bool)] = [(start, false)]
            while let (id, isFinished) = stack.popLast() {
                if isFinished {
                    open.append(id)
                    onPath.remove(id)
                    awaited.remove(id)
                    if awaited.isEmpty { groups.append(exchange(&open, with: [])) }
                } else if seen.insert(id).inserted {
                    onPath.insert(id)
                    stack.append((id, true))
                    stack += try needs(id).filter(ids.contains).sorted().map { ($0, false) }
                } else if onPath.contains(id) {
                    awaited.insert(id)
                }
            }
        }
        return groups
    }
}
