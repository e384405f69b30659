import ZoneLogState

extension ModifyRequest {
    /// Without atomicity, each failure can break other items' links. This bounds how long the writer follows that.
    private static var maximumRounds: Int { 256 }
    /// While others wait for it, it may go through this many records in all rounds but the first few.
    private static var maximumRework: Int { 100_000 }

    /// Settles the request against the store, without writing.
    func decide(in context: DecisionContext) throws -> Decision<ModifyResult> {
        try context.tables.refuseIfBeingErased(author.user)
        if author.standsInForOwner, let owner = zone.id.owner { try context.tables.refuseIfBeingErased(owner) }
        let seen =
            try isShared
            ? context.tables.mirrors.require(of: zone, for: author.user)
            : ZoneReader(zone, state: zoneState(in: context), in: context.tables)
        let (reader, schema) = (seen.view?.source ?? seen, try context.tables.schema())
        let access = Access(of: author, to: seen) { schema }
        if var first = try firstResult(in: reader) {
            first.shares = try shares.map { try seen.view == nil ? $0.share(in: reader) : nil }
            return Decision(
                output: try seen.view.map { try first.presented(to: access, token: $0.currentToken(), isRetry: true) }
                    ?? first)
        }
        if let token = options.ifUnexpired { try seen.requireReceipts(since: token) }
        guard let view = seen.view else { return try decide(on: reader, as: access, schema: schema, in: context) }
        do {
            let decision = try decide(on: reader, as: access, schema: schema, in: context)
            return Decision(
                commits: decision.commits,
                output: try decision.output.presented(to: access, token: view.token(after: decision.commits)))
        } catch let error as ZoneLogError {
            throw try error.presented(to: access)
        }
    }

    private func decide(on reader: ZoneReader, as access: Access, schema: StoredSchema, in context: DecisionContext)
        throws -> Decision<ModifyResult>
    {
        let stamp = author.stamp(at: try commitTime(after: reader.state, in: context))
        var (failures, arena) = (invalidItems, ByteArena())
        // An invalid name may be too long for a key.
        let latest = try reader.latest(named: items.map { if case .invalid = $0.action { .empty } else { $0.name } })
        let stored = latest.map(\.save)
        let (endState, additions) = try settle(
            over: stored, at: stamp, in: reader, as: access, schema: schema, context: context, failures: &failures,
            arena: &arena)
        let (commitID, saves) = (context.options.randomID(), try survivors(of: endState, over: stored))
        let events = try events(saving: saves, removing: endState, commitID: commitID, stamp: stamp, in: reader)
        withExtendedLifetime(arena) {}
        try precondition?(reader, events)
        try context.requireRoom(
            for: events.reduce(0) { $0 + $1.record.bytes.view.count }, isDeleting: endState.saves.isEmpty)

        let token =
            events.isEmpty
            ? reader.currentToken : reader.token(head: reader.state.head + events.count, commitID: commitID)
        let saved = events.prefix { !$0.isDeletion }.lazy.map { Record($0.record) }
        var decision = Decision(output: result(saved: saved, failures: failures, token: token))
        if !items.isEmpty && failures.count == items.count && options.requestID == nil && shares.isEmpty {
            return decision
        }

        let receipt = try receipt(failures: failures, in: reader).flatMap {
            try !events.isEmpty || context.hasRoom(forRefusal: $0, in: reader, by: author) ? $0 : nil
        }
        let isLogged = !events.isEmpty || receipt != nil
        if !additions.types.isEmpty {
            try schema.schema.requireSize(within: context.limits, adding: additions)
            let change = SchemaChange(schema: additions, environment: nil, stamp: stamp)
            decision.commits.append(context.plan(.schema(change)))
        }
        if !reader.state.isCreated && (isLogged || options.createsZone || !shares.isEmpty) {
            decision.commits.append(
                context.plan(.created, of: zone, incarnation: reader.state.incarnation, stamp: stamp))
        }
        if try !shares.isEmpty || context.tables.shares.exist(in: reader.state) {
            let number =
                try reader.state.isCreated ? nil : context.tables.journal.end().position + decision.commits.count
            var plan = try SharePlan(
                for: reader, after: events, by: author, stamp: stamp, context: context, createdAt: number)
            let links = try shares.indices.map { index in
                do { return try plan.add(shares[index]) } catch let error as ZoneLogError {
                    throw failure(ofShare: index, error)
                }
            }
            decision.output.shares = links.map { $0.flatMap(plan.share(linked:)) }
            decision.commits += try plan.commits()
        }
        if isLogged {
            var records = PlannedRecords(
                sequences: reader.state.head + 1..<token.head + 1, events: events, requestID: options.requestID,
                receipt: receipt)
            // A compaction may sweep a deletion's head after a snapshot, which changes nothing that `Basis` sees.
            if !context.isAside { records.replacedHeads = saves.map { PackedHead(latest[$0.item].head) } }
            decision.commits.append(PlannedCommit(id: commitID, content: .records(zone.id, records)))
        }
        try context.requireQuota(for: decision.commits, by: author)
        return decision
    }

    private func failure(ofShare index: Int, _ cause: ZoneLogError) -> ZoneLogError {
        var error = cause
        error.recordID = shares[index].id
        let message = "Nothing was written, because a share failed in the same batch."
        var all = (items.map(\.id) + shares.map(\.id)).map { ZoneLogError(.batchRequestFailed, message, recordID: $0) }
        all[items.count + index] = error
        error.itemErrors = all
        return error
    }

    /// The zone, or the empty one that this request would create.
    private func zoneState(in context: DecisionContext) throws -> ZoneState {
        guard options.createsZone, try context.tables.zones.latest(zone)?.status != .live else {
            return try context.tables.zones.require(zone)
        }
        try zone.requireCreatable()
        return ZoneState.unborn(incarnation: context.options.randomID())
    }

    private func commitTime(after state: ZoneState, in context: DecisionContext) throws -> Instant {
        guard let time else { return try options.creationOrder.commitTime(at: context.now(), after: state.time) }
        guard time >= state.time else {
            throw ZoneLogError(
                .invalidArguments,
                "The time \(time) is before the zone's last event, at \(state.time). Import in order of time."
            ).at(.time)
        }
        return time
    }

    /// Drops the items that fail, until those left agree with each other.
    private func settle(
        over stored: [StoredEvent?], at stamp: Stamp, in reader: ZoneReader, as access: Access, schema: StoredSchema,
        context: DecisionContext,
        failures: inout [Record.ID: ZoneLogError], arena: inout ByteArena
    ) throws -> (EndState, schemaAdditions: Schema) {
        var saves: [Proposal] = []
        saves.reserveCapacity(items.count)
        var deletions: [Record.ID] = []
        var budget = SizeBudget(limits: context.limits)
        var writeCheck = try WriteCheck(access, in: reader, users: users)
        var schemaCheck = SchemaCheck(schema)
        for (place, item) in items.enumerated() {
            if case .invalid = item.action { continue }
            var server = try stored[place] ?? reader.blankUserRecord(item.id, among: users)
            if let writeCheck { server = try writeCheck.visible(server) }
            if case .delete(let changeTag) = item.action, let server {
                if let changeTag, let conflict = try server.conflict(with: changeTag) {
                    failures[item.id] = conflict
                } else if server.isLogged {
                    deletions.append(item.id)
                } else {
                    failures[item.id] = try writeCheck?.refusal(toDeleteBlank: server.header())
                }
            }
            guard case .save(var save) = item.action else { continue }
            if server?.givesWay(to: save, named: item.name, by: author) == true { server = nil }
            if let writeCheck { save = try writeCheck.keepingParent(save, over: server) }
            var objection = try save.objection(named: item.name, over: server)
            if !operations.isEmpty, let operations = operations[place] {
                // Without a type, it was never meant to create the record.
                if server == nil && save.type.isEmpty { objection = .unknownRecord(item.id) }
                objection =
                    try objection
                    ?? save.apply(
                        operations, to: server?.header(), of: item.id, schema: schema.schema, in: context.tables,
                        arena: &arena)
            }
            if let objection {
                failures[item.id] = objection
                continue
            }
            let proposal = try Proposal(save, named: item.name, item: place, over: server?.header(), in: &arena)
            try budget.spend(proposal.fields.count, on: item.id)
            // A user's record exists whether or not the schema has its type.
            let needsSchema = proposal.fields.count > 0 || proposal.current == nil || proposal.type != Record.userType
            if let error = try (needsSchema ? schemaCheck.objection(to: proposal) : nil)
                ?? proposal.missingAsset(in: reader, for: author.user, with: access)
            {
                failures[item.id] = error
            } else {
                saves.append(proposal)
            }
        }

        let now = stamp.lent(from: &arena)
        var ruleCheck = isJudged ? RuleCheck(schema, for: author, with: access, in: reader, now: now) : nil
        var rework = 0
        for round in 0..<Self.maximumRounds {
            if options.isAtomic { try failAtomically(ifAny: failures) }
            try context.tables.spend(saves.count)
            var endState = EndState(saves: saves, places: places, deletions: deletions, in: reader)
            let (additions, conflicts) = try schemaCheck.additions(from: saves)
            var violations = try conflicts.isEmpty ? writeCheck?.refusals(ofSavesIn: endState) ?? [:] : conflicts
            if violations.isEmpty { violations = try endState.violationsOfSaves(after: failures) }
            if violations.isEmpty { violations = try ruleCheck?.refusals(ofSavesIn: endState) ?? [:] }
            if violations.isEmpty {
                try endState.cascade()
                violations = try writeCheck?.refusals(ofDeletionsIn: endState) ?? [:]
            }
            if violations.isEmpty { violations = try ruleCheck?.refusals(ofDeletionsIn: endState) ?? [:] }
            if violations.isEmpty {
                violations = try endState.violationsOfDeletions(limits: context.limits, seesAll: access.canReadHistory)
            }
            if violations.isEmpty {
                violations = try validatorsRefusals(of: endState, in: reader, now: now, context: context)
            }
            if violations.isEmpty { return (endState, additions) }
            rework += round < 2 ? 0 : saves.count + endState.removals.count
            guard rework <= Self.maximumRework || !context.isHoldingOthers else {
                throw ZoneLogError(
                    .serviceUnavailable,
                    "Many items fail one because of another, and the zone is busy. Split the modify, or try again.",
                    retryAfter: 5
                ).naming(limit: "rework")
            }
            failures.merge(violations) { first, _ in first }
            saves.removeAll { violations[$0.id] != nil }
            deletions.removeAll { violations[$0] != nil }
        }
        throw ZoneLogError(
            .limitExceeded, "More than \(Self.maximumRounds) items fail one because of another. Split the modify.")
    }

    private func validatorsRefusals(
        of state: EndState, in zone: ZoneReader, now: RecordHeader.LentStamp, context: DecisionContext
    )
        throws -> [Record.ID: ZoneLogError]
    {
        guard isJudged, let validator, let judge = context.options.validator,
            state.saves.count + state.removals.count > 0
        else { return [:] }
        var review = try Review(of: self, leaving: state, in: zone, now: now)
        let holding: Validator.Holding =
            !context.isAside ? .writer : context.isHoldingOthers ? .gate(zone.address.id) : .nothing
        try validator.run(holding: holding) { try judge(&review) }
        // One that was kept from an earlier call has dropped out already.
        let ids = Set(review.refusals.isEmpty ? [] : review.changes.map(\.id))
        return review.refusals.filter { ids.contains($0.key) }
    }

    /// The saves that no cascade takes, parents first.
    private func survivors(of endState: EndState, over stored: [StoredEvent?]) throws -> [Proposal] {
        let saves =
            endState.removals.isEmpty
            ? endState.saves : endState.saves.filter { !endState.removes($0, lastSaved: stored[$0.item]) }
        guard saves.count > 1, saves.contains(where: { places[$0.parentName] != nil }) else { return saves }
        return try Ancestry.parentsFirst(saves, id: \.id, parent: \.parent)
    }

    /// Saves come first, and then deletions, children before parents. A device that applies them one by one thus never
    /// holds an orphan.
    private func events(
        saving saves: [Proposal], removing endState: EndState, commitID: UInt64, stamp: Stamp, in reader: ZoneReader
    ) throws
        -> [PlannedEvent]
    {
        var (events, arena): ([PlannedEvent], ByteArena) = ([], ByteArena())
        events.reserveCapacity(saves.count + endState.removals.count)
        let (now, first) = (stamp.lent(from: &arena), reader.state.head + 1)
        func add(_ kind: PlannedEvent.Kind, _ record: LentRecord) {
            let encoded = arena.slice { record.encode(tag: commitID &+ UInt64(events.count), into: &$0) }
            events.append(PlannedEvent(sequence: first + events.count, kind: kind, record: StoredRecord(encoded)))
        }
        for save in saves {
            var record = save.record(at: now)
            if save.current == nil, !options.creationOrder.places.isEmpty {
                record.created.instant = try options.creationOrder.time(of: save.id, by: stamp, in: reader)
            }
            if !creations.isEmpty, let first = creations[save.id] { record.created = first.lent(from: &arena) }
            add(.save, record)
        }
        for removal in try Ancestry.parentsFirst(endState.removals, id: \.header.id, parent: \.header.parentID)
            .reversed()
        {
            var last = LentRecord(removal.header)
            endState.cause(of: removal).name.withView { cause in
                (last.fields, last.modified) = (cause == last.name ? .empty : cause, now)
                add(.deletion, last)
            }
        }
        return events
    }

    func result(saved: some Sequence<Record>, failures: [Record.ID: ZoneLogError], token: ChangeToken) -> ModifyResult {
        var records = [Record?](repeating: nil, count: items.count)
        for record in saved {
            if let name = record.stored?.header.name, let place = places[name] { records[place] = record }
        }
        let outcomes = zip(items, records).map { item, record -> ModifyResult.Item in
            record.map { .saved($0) } ?? failures[item.id].map { .failed($0) } ?? .deleted(item.id)
        }
        return ModifyResult(items: outcomes, token: token)
    }
}
