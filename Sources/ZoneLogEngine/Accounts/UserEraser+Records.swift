import ZoneLogState

/// The part of a user's erasure that lies in others' zones, their mirrors and the public database.
extension UserEraser {
    /// Reads of a log, and steps, take about this much each.
    private static var bytesToRead: Int { 16 << 20 }
    private static var bytesToWrite: Int { 512 << 10 }

    func eraseContributions(in zone: ZoneAddress) async throws {
        for state in try engine.read({ try $0.zones.incarnations(of: zone) }) where state.status != .purged {
            guard state.horizon != .end else {
                // A compaction that was stopped may have left it.
                try await Compaction(engine: engine).removeLog(of: zone, state)
                continue
            }
            let log = Log(zone: zone, state: state, erasure: erasure)
            if state.status == .live && !zone.id.isHidden {
                if log.isPublic { try await eraseUserRecord(in: log) }
                if !erasure.keepsContributions {
                    try await deleteRecords(in: log)
                    // Their own records may have held it.
                    if log.isPublic { try await eraseUserRecord(in: log) }
                }
            }
            try await renameEvents(in: log)
        }
    }

    private func deleteRecords(in log: Log) async throws {
        var (next, held): (Int?, Set<Record.ID>) = (1, [])
        while let start = next {
            let found = try engine.read { tables in
                var ids: Set<Record.ID> = []
                let next = try log.walk(from: start, bytes: Self.bytesToRead, in: tables) { event in
                    if case let record = try event.header(), event.kind == .save, log.isCreator(of: record) {
                        ids.insert(record.id)
                    }
                }
                return (ids: ids, next: next)
            }
            held.formUnion(try await delete(found.ids.subtracting(held), from: log))
            next = found.next
        }
        // A parent can go once its children have, and a record that is emptied lets go of what it held.
        var isEmptied = false
        while !held.isEmpty {
            let left = try await delete(held, from: log)
            if left.count == held.count {
                guard !isEmptied else { break }
                for id in left.sorted() { try await empty(id, in: log) }
                isEmptied = true
            }
            held = left
        }
        result.emptiedCount += held.count
    }

    /// - Returns: Those of their live records that could not be deleted.
    private func delete(_ ids: Set<Record.ID>, from log: Log) async throws -> Set<Record.ID> {
        var (left, held): (ArraySlice<Record.ID>, Set<Record.ID>) = (ids.sorted()[...], [])
        while case let batch = left.prefix(min(200, engine.limits.modifyItems)), !batch.isEmpty {
            left = left.dropFirst(batch.count)
            let live = try engine.read { tables in try batch.filter { try log.record(ofTheirs: $0, in: tables) != nil }
            }
            guard !live.isEmpty, let outcome = try await modify(live.map { .delete($0) }, in: log) else { continue }
            held.formUnion(outcome.errors.compactMap(\.recordID))
            result.deletedCount += live.count - outcome.errors.count
        }
        return held
    }

    /// It keeps its parent and its owners, or it would hold them for good.
    private func empty(_ id: Record.ID, in log: Log) async throws {
        guard let record = try engine.read({ try log.record(ofTheirs: id, in: $0) }) else { return }
        var emptied = Record(type: record.type, name: id.name)
        for (key, value) in record.fields
        where value.reference?.action != .deleteSelf || erasure.isUser(value.reference?.target.name) {
            emptied[key] = nil
        }
        guard !emptied.edits.fields.isEmpty else { return }
        if let error = try await modify([.save(emptied, savePolicy: .changedKeys)], in: log)?.errors.first {
            throw error
        }
    }

    /// Nil if the zone has gone meanwhile.
    private func modify(_ items: [Modification], in log: Log) async throws -> ModifyResult? {
        try await step { _ in Decision(output: ()) }
        let request = try ModifyRequest(
            items, options: ModifyOptions(isAtomic: false), zone: log.zone, isJudged: false, author: .operator,
            engine: engine)
        do { return try await engine.perform(request) } catch ZoneLogError.Code.zoneNotFound, ZoneLogError.Code
            .userDeletedZone
        { return nil }
    }

    /// The record that has their name goes even if their contributions stay, unless it would take some with it.
    private func eraseUserRecord(in log: Log) async throws {
        let id = Record.ID(erasure.user)
        if try erasure.keepsContributions && engine.read({ try log.userRecordIsLinked(in: $0) }) {
            result.emptiedCount += 1
            try await empty(id, in: log)
        } else if try await !delete([id], from: log).isEmpty {
            try await empty(id, in: log)
        }
        guard try engine.read({ try log.deletionOfUserRecord(in: $0) }) != nil else { return }
        try await step { context in
            guard let sequence = try log.deletionOfUserRecord(in: context.tables) else { return Decision(output: ()) }
            return Decision(
                commits: [
                    try log.erase(from: sequence, sparingNamesakes: false, in: context),
                    PlannedCommit(.userErasure(log.erasure, .userRecord)),
                ], output: ())
        }
    }

    /// The last step is decided at the log's end, as until then another's update can carry their name forward.
    private func renameEvents(in log: Log) async throws {
        var next: Int? = 1
        while let start = next {
            let found = try engine.read { try log.plan(from: start, bytes: Self.bytesToRead, in: $0) }
            guard let first = found.named.first else {
                next = found.next
                continue
            }
            next = try await step { context in
                let plan = try log.plan(from: first, bytes: Self.bytesToWrite, in: context.tables)
                guard !plan.named.isEmpty else { return Decision(output: plan.next) }
                let renaming = Upkeep.userErasure(
                    log.erasure, .events(log.zone.id, zone: log.state.number, sequences: plan.named))
                return Decision(
                    commits: try plan.erased.map { try log.erase(from: $0, sparingNamesakes: true, in: context) } + [
                        PlannedCommit(renaming)
                    ],
                    output: plan.next)
            }
        }
    }
}

/// One incarnation of a zone, which may end or be compacted between two transactions.
private struct Log: Sendable {
    let zone: ZoneAddress
    let state: ZoneState
    let erasure: UserErasure

    var isPublic: Bool { zone.id.owner == nil && !zone.id.isHidden }

    func isCreator(of record: RecordHeader) -> Bool { erasure.user.withView(record.stamps.created.user.equals) }

    func record(ofTheirs id: Record.ID, in tables: Tables) throws -> Record? {
        guard let log = try reader(in: tables), log.state.status == .live, let event = try log.liveEvent(for: id),
            try isTheirs(event.header())
        else { return nil }
        return event.copiedRecord()
    }

    func userRecordIsLinked(in tables: Tables) throws -> Bool {
        guard let id = try record(ofTheirs: Record.ID(erasure.user), in: tables)?.id else { return false }
        var isLinked = false
        try reader(in: tables)?.forEachLink(to: id) { _ in isLinked = true }
        return isLinked
    }

    func deletionOfUserRecord(in tables: Tables) throws -> Int? {
        guard let log = try reader(in: tables), let head = try log.head(of: Record.ID(erasure.user)), head.isDeletion,
            let deletion = try log.retainedEvent(at: head.sequence), try isTheirs(deletion.header())
        else { return nil }
        return head.sequence
    }

    /// - Returns: Where to go on, or nil at the end.
    func walk(from start: Int, bytes: Int, in tables: Tables, _ body: (StoredEvent) throws -> Void) throws -> Int? {
        guard let log = try reader(in: tables) else { return nil }
        var (next, left) = (start, bytes)
        while left > 0 {
            guard next <= log.state.head, let event = try log.retainedEvent(from: next) else { return nil }
            try body(event)
            (next, left) = (event.sequence + 1, left - 64 - event.record.count)
        }
        return next
    }

    /// The events that name them, and among those the last save of each record whose past has to go.
    func plan(from start: Int, bytes: Int, in tables: Tables) throws -> (named: [Int], erased: [Int], next: Int?) {
        guard let log = try reader(in: tables) else { return ([], [], nil) }
        let recordIsGone = try erasure.recordIsGone(from: log)
        var (named, erased): ([Int], Set<Int>) = ([], [])
        let next = try walk(from: start, bytes: bytes, in: tables) { event in
            guard try erasure.isNamed(in: event, recordIsGone: recordIsGone) else { return }
            named.append(event.sequence)
            guard case let record = try event.header(), event.kind == .save, isTheirs(record),
                try log.state.status != .live || log.head(of: record.id)?.sequence != event.sequence
            else { return }
            if let previous = try event.previous() { erased.remove(previous) }
            erased.insert(event.sequence)
        }
        return (named, erased.sorted(), next)
    }

    func erase(from sequence: Int, sparingNamesakes: Bool, in context: DecisionContext) throws -> PlannedCommit {
        let erasure = Erasure(
            zone: state.number, sequence: sequence, stamp: Author.operator.stamp(at: try context.now()),
            sparesNamesakes: sparingNamesakes)
        return context.plan(.erasure(zone.id, erasure))
    }

    /// Whether a record has to go.
    private func isTheirs(_ record: RecordHeader) -> Bool {
        guard isPublic, erasure.user.withView(record.name.equals) else {
            return isCreator(of: record) && !erasure.keepsContributions
        }
        return isCreator(of: record) || record.type.string == Record.userType
    }

    private func reader(in tables: Tables) throws -> ZoneReader? {
        try tables.zones.refreshed(state, of: zone).flatMap {
            $0.horizon == .end ? nil : ZoneReader(zone, state: $0, in: tables)
        }
    }
}
