import ZoneLogState

/// Erases one user. It keeps no place: each part looks for what is left, so a second run takes up after the first.
final class UserEraser {
    let engine: Engine
    let erasure: UserErasure
    var result: UserErasureResult
    /// Whether the store had anything of theirs.
    private var hasFound: Bool

    private static var entriesAtOnce: Int { 500 }

    convenience init(of user: String, keepsContributions: Bool, in engine: Engine) async throws {
        try Author(user: user, device: nil).validate()
        guard !user.hasSameBytes(as: Author.operator.user) else {
            throw ZoneLogError(
                .invalidArguments, "\(user) is the store's own name for its operator, and cannot be erased.")
        }
        let (erasure, hasFound) = try await engine.write(for: .upkeep(.erasure)) { context in
            let earlier = try context.tables.userErasures.erasure(of: user)
            guard earlier?.keepsContributions ?? keepsContributions == keepsContributions else {
                throw ZoneLogError(
                    .invalidArguments,
                    "An erasure of \(Names.quoted(user)) has begun that \(keepsContributions ? "removes" : "keeps") their contributions. Ask for the same to finish it."
                )
            }
            let erasure =
                earlier
                ?? UserErasure(
                    user: user, alias: UserName.erased(context.options.randomID()),
                    keepsContributions: keepsContributions)
            let removals = try context.tables.removalsOfCredentialsAndUploads(for: erasure)
            return Decision(
                upkeep: [.userErasure(erasure, .begin)] + removals,
                output: (erasure, earlier != nil || !removals.isEmpty))
        }
        self.init(resuming: erasure, in: engine)
        self.hasFound = hasFound
    }

    init(resuming erasure: UserErasure, in engine: Engine) {
        (self.engine, self.erasure, result, hasFound) = (engine, erasure, UserErasureResult(alias: erasure.alias), true)
    }

    @discardableResult
    func run() async throws -> UserErasureResult {
        do {
            try await forEachZone(purge)
            try await forEachZone(eraseContributions)
            // Leaving a share adds entries, and so does an invitation that comes meanwhile.
            var (end, ended): (Int, [ZoneID: [Int]]) = (0, [:])
            while try await renameEntries(after: &end, noting: &ended) {}
            for (zone, positions) in ended.sorted(by: { $0.value[0] < $1.value[0] }) {
                try await take(.zone(zone, positions: positions))
            }
            try await engine.writer.tidyFully()
            let hadAny = hasFound
            try await step { [erasure] in
                Decision(
                    upkeep: try $0.tables.removalsOfCredentialsAndUploads(for: erasure) + [.userErasure(erasure, .end)],
                    output: ())
            }
            hasFound = hadAny
        } catch {
            // Another run may have finished it, and then this one's steps are refused.
            guard try engine.read({ [erasure] in try !$0.isUnderWay(erasure) }) else { throw error }
        }
        engine.users.forget(erasure.user)

        try await engine.collectAssets()
        guard hasFound else {
            throw ZoneLogError(
                .unknownItem, "The store keeps nothing of the user \(Names.quoted(erasure.user)). Check the name.")
        }
        return result
    }

    /// One write, unless the erasure has ended. The name may then be a new user's.
    @discardableResult
    func step<Output: Sendable>(_ decide: @escaping @Sendable (DecisionContext) throws -> Decision<Output>) async throws
        -> Output
    {
        hasFound = true
        return try await engine.write(for: .upkeep(.erasure), weight: .max) { [erasure] context in
            guard try context.tables.isUnderWay(erasure) else { throw CancellationError() }
            return try decide(context)
        }
    }

    private func take(_ next: UserErasure.Step) async throws {
        try await step { [erasure] _ in Decision(upkeep: [.userErasure(erasure, next)], output: ()) }
    }

    private func forEachZone(_ body: (ZoneAddress) async throws -> Void) async throws {
        var next: ByteString? = []
        while let start = next {
            let page = try engine.read { try $0.zones.page(from: start, limit: 1_000) }
            for zone in page.zones where !zone.id.isView { try await body(ZoneAddress(zone.id)) }
            next = page.next
        }
    }

    private func purge(_ zone: ZoneAddress) async throws {
        guard erasure.isUser(zone.id.owner) else { return }
        result.zoneCount += try await step { context in
            guard let state = try context.tables.zones.latest(zone), state.isCreated, state.status != .purged else {
                return Decision(output: 0)
            }
            let stamp = Author.operator.stamp(at: try context.now())
            return Decision(commits: try context.planEnd(of: zone, state, as: .purged, stamp: stamp), output: 1)
        }
        try await engine.compactMirrors(of: zone, before: .distantFuture)
    }

    /// Goes through a stretch of the journal.
    /// - Parameter ended: Gets the positions of the entries of each zone and view of theirs.
    /// - Returns: Whether there was any.
    private func renameEntries(after end: inout Int, noting ended: inout [ZoneID: [Int]]) async throws -> Bool {
        let found = try engine.read { [erasure, end] in
            try JournalSearch(for: erasure, after: end, limit: Self.entriesAtOnce, in: $0)
        }
        for zone in found.shared { try await leaveShares(of: zone) }
        if !found.positions.isEmpty { try await take(.entries(found.positions)) }
        for (zone, position) in found.own { ended[zone, default: []].append(position) }
        end = found.end
        // Others' writes must not keep it going for ever.
        return !found.isAtEnd || !found.shared.isEmpty
    }

    private func leaveShares(of id: ZoneID) async throws {
        try await step { [erasure] context in
            var commits: [PlannedCommit] = []
            let address = ZoneAddress(id)
            if let state = try context.tables.zones.latest(address), state.status == .live {
                let zone = ZoneReader(address, state: state, in: context.tables)
                var plan = try SharePlan(
                    for: zone, by: .operator, stamp: Author.operator.stamp(at: context.now()), context: context)
                for share in try context.tables.shares.all(in: state) where share[erasure.user] != nil {
                    try plan.change(share.link) { try $0.without(erasure.user) }
                }
                commits = try plan.commits()
            }
            return Decision(commits: commits + [PlannedCommit(.userErasure(erasure, .shares(id)))], output: ())
        }
    }
}

/// What one short read of the journal finds of a user.
private struct JournalSearch: Sendable {
    /// The entries that can be renamed one by one.
    var positions: [Int] = []
    /// The zones whose shares name them.
    var shared: [ZoneID] = []
    /// The entries of their own zones and views.
    var own: [(zone: ZoneID, position: Int)] = []
    var end: Int
    var isAtEnd: Bool = false

    init(for erasure: UserErasure, after start: Int, limit: Int, in tables: Tables) throws {
        end = start
        for _ in 0..<100 * limit where positions.count + shared.count < limit {
            guard let (position, entry) = try tables.journal.entry(after: end) else {
                isAtEnd = true
                return
            }
            end = position
            switch entry.content {
            case .records(_, _, let receipt): if erasure.isUser(receipt?.user) { positions.append(position) }
            case .whole(.share(let change)):
                if erasure.renaming(change) != nil && !shared.contains(change.share.zoneID) {
                    shared.append(change.share.zoneID)
                }
            case .whole(let content):
                if erasure.renaming(content) != nil { positions.append(position) }
                switch content {
                case .zone(let zone, _, _), .view(let zone, _):
                    if erasure.isUser(zone.owner) { own.append((zone, position)) }
                default: break
                }
            }
        }
    }
}

extension Tables {
    fileprivate func isUnderWay(_ erasure: UserErasure) throws -> Bool {
        try userErasures.erasure(of: erasure.user)?.alias == erasure.alias
    }

    fileprivate func removalsOfCredentialsAndUploads(for erasure: UserErasure) throws -> [Upkeep] {
        try credentials.all(of: erasure.user).map { .revocation(credentialID: $0.id) }
            + uploads.all().filter { erasure.isUser($0.user) || erasure.isUser($0.zone.owner) }.map {
                .collection(assetID: $0.asset.id)
            }
    }
}
