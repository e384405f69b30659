import ZoneLogState

/// Records that share one log, as one user sees them. This is a cheap handle, which holds no transaction.
public struct Zone: Sendable, Identifiable {
    /// The same for the owner and for every participant. Having one does not mean that the zone exists.
    public let id: ZoneID
    let engine: Engine
    let author: Author
    let isShared: Bool
    /// Making a handle does not throw, so a bad name is reported by each use.
    private let checkedAddress: Result<ZoneAddress, ZoneLogError>

    init(engine: Engine, id: ZoneID, scope: Database.Scope, author: Author) {
        self.id = id
        self.engine = engine
        self.author = author
        isShared = scope == .shared
        checkedAddress = Result { () throws(ZoneLogError) in
            try author.validate()
            try Names.validate(id.name, as: "zone name")
            if let owner = id.owner { try Names.validate(owner, as: "owner's name") }
            let home: Database.Scope = id.owner == nil ? .public : Access.isOwner(author, of: id) ? .private : .shared
            guard home == scope, !id.isHidden else {
                let advice = scope == .shared && id.owner == nil ? "Name its owner too." : "Use the \(home) one."
                throw ZoneLogError(
                    .badDatabase, "The zone \(Names.quoted(id.name)) is not in the \(scope) database. \(advice)")
            }
            return ZoneAddress(id)
        }
    }

    /// The token at now. Fetching changes from it returns only what is written afterwards.
    ///
    /// It costs the same however long the history is.
    public func currentToken() throws -> ChangeToken {
        try read { try $0.latestToken() }
    }

    /// How many records the zone holds, at the cost of `currentToken()`.
    public func recordCount() throws -> Int {
        try read { try $0.view?.recordCount() ?? $0.state.recordCount }
    }

    /// A handle whose writes have the owner's rights and another's name, for loading another system's history with its authors.
    /// Give each its time with `ModifyOptions.time`. Rules take that user for `$user`.
    /// - Throws: `permissionFailure` unless this handle is the owner's, or in the public database the operator's.
    public func importing(as user: String, device: String? = nil) throws -> Zone {
        _ = try ownAddress(to: "import history into it")
        let stranger = Author(user: user, device: device, isOperator: author.isOperator, standsInForOwner: true)
        try stranger.validate()
        return Zone(engine: engine, id: id, scope: id.owner == nil ? .public : .private, author: stranger)
    }

    func address() throws -> ZoneAddress {
        try checkedAddress.get()
    }

    /// For what only its owner may do.
    func ownAddress(to action: String) throws -> ZoneAddress {
        let address = try address()
        guard Access.isOwner(author, of: id) else {
            throw ZoneLogError(
                .permissionFailure, "Only the \(id.owner == nil ? "operator" : "owner") of \(id) can \(action).")
        }
        return address
    }

    /// For the next commit that may change it.
    func subscribe() -> Watchers.Subscription {
        engine.subscribe(to: [id], in: isShared ? .shared : .private, of: author.user)
    }

    /// The zone as this user may read it.
    func reader(in tables: Tables) throws -> ZoneReader {
        let address = try address()
        guard !isShared else { return try tables.mirrors.require(of: address, for: author.user) }
        let reader = try tables.reader(of: address)
        if id.owner == nil { reader.readFilter = try access(to: reader).readFilter }
        return reader
    }

    func read<Output: Sendable>(ifBehind: ((Output) -> Bool)? = nil, _ body: @Sendable (ZoneReader) throws -> Output)
        throws
        -> Output
    {
        try engine.scan(ifBehind: ifBehind) { try body(reader(in: $0)) }
    }

    func readHistory<Output: Sendable>(_ body: @Sendable (ZoneReader) throws -> Output) throws -> Output {
        try read { zone in
            try access(to: zone).requireHistory(of: id)
            return try body(zone)
        }
    }
}
