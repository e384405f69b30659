import ZoneLogModel
import ZoneLogStorage

/// Records that share one log, as one user sees them. This is a cheap handle, which holds no transaction.
public struct Zone: Sendable, Identifiable {
    public let id: ZoneID
    let engine: Engine
    let author: Author
    /// Making a handle does not throw, so a bad name is reported by each use.
    private let checkedAddress: Result<ZoneAddress, ZoneLogError>

    init(engine: Engine, id: ZoneID, author: Author) {
        self.id = id
        self.engine = engine
        self.author = author
        checkedAddress = Result { () throws(ZoneLogError) in
            try author.validate()
            try Names.validate(id.name, as: "zone name")
            return ZoneAddress(id)
        }
    }

    /// The token at now. Fetching changes from it returns only what is written afterwards.
    ///
    /// It costs the same however long the history is.
    public func currentToken() throws -> ChangeToken {
        try read { $0.currentToken }
    }

    /// How many records the zone holds, at the cost of `currentToken()`.
    public func recordCount() throws -> Int {
        try read { $0.state.recordCount }
    }

    func address() throws -> ZoneAddress {
        try checkedAddress.get()
    }

    func read<Output>(_ body: (ZoneReader) throws -> Output) throws -> Output {
        let address = try address()
        return try engine.read { transaction in
            try body(ZoneReader(address, state: transaction.requireZone(address), in: transaction))
        }
    }
}
