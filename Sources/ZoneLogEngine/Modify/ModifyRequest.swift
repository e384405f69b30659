import ZoneLogState

/// A modify that has passed every check that needs no store, with its fields encoded.
///
/// The caller's task does this work, which leaves less for the one writer.
struct ModifyRequest: @unchecked Sendable {
    struct Save {
        /// Empty to keep the type of the server's record.
        let type: ByteView
        let policy: SavePolicy
        let changeTag: ByteView?
        /// Empty for none.
        var parent: ByteView
        var setsParent: Bool
        /// The fields of the version that the caller read, and its edits to those.
        let held: ByteView
        var edits: ByteView
    }

    enum Action {
        case save(Save)
        case delete(changeTag: ByteView?)
        case invalid
    }

    /// Its bytes are lent by the request. Strings would cost the writer a count of references for each copy.
    struct Item {
        let name: ByteView
        let action: Action

        var id: Record.ID { Record.ID(name.string) }
    }

    let zone: ZoneAddress
    /// Whether the author is a participant, and not the zone's owner.
    let isShared: Bool
    let author: Author
    let users: KnownUsers
    let validator: Validator?
    /// Whether the rules and the validator judge it. They cannot keep a record from being erased.
    let isJudged: Bool
    private(set) var options: ModifyOptions
    let time: Instant?
    private(set) var items: [Item] = []
    /// Each item's place among those, by name.
    private(set) var places: [ByteView: Int] = [:]
    private(set) var invalidItems: [Record.ID: ZoneLogError] = [:]
    /// By place, for the saves that have any, in order of key bytes.
    private(set) var operations: [Int: [FieldOperation]] = [:]
    /// These two keep the items' bytes, which never change.
    private var arena: ByteArena = ByteArena()
    private var heldVersions: [StoredRecord] = []
    let shares: [ShareEdit]
    /// Roughly the bytes it will dirty: its own, and some for each item's derived rows.
    private(set) var weight: Int = 0
    /// Stands for the items, in any order. Set only with a request ID.
    var fingerprint: UInt64 = 0
    /// For a revert: who first made each record that it brings back, and when.
    var creations: [Record.ID: Stamp] = [:]
    /// Throws if the modify should not go ahead in this state.
    var precondition: (@Sendable (ZoneReader, _ events: [PlannedEvent]) throws -> Void)?

    init(
        _ modifications: [Modification], shares: [ShareEdit] = [], options: ModifyOptions, zone: ZoneAddress,
        isShared: Bool = false, isJudged: Bool = true,
        author: Author, engine: Engine
    )
        throws
    {
        let limits = engine.limits
        (users, validator, self.isJudged) = (engine.users, engine.validator, isJudged)
        guard !author.isAnonymous else { throw ZoneLogError.notSignedIn }
        // A time in the future would hold back the clock of the whole zone.
        guard options.time == nil || Access.isOwner(author, of: zone.id) else {
            throw ZoneLogError(
                .permissionFailure,
                "Only a zone's owner, or the public database's operator, can give a commit its time. Leave that out."
            ).at(.time)
        }
        self.zone = zone
        self.shares = shares
        self.isShared = isShared
        self.author = author
        self.options = options
        // It may hold the store, which the writer thread must never be the last to release.
        self.options.progress = nil
        time = options.time.flatMap(Instant.init)
        guard options.time == nil || time != nil else {
            throw ZoneLogError(.invalidArguments, "The commit's time must be in the years 1 to 9999.").at(.time)
        }
        if let requestID = options.requestID {
            do { try Names.validate(requestID, as: "request ID", maximumBytes: Receipt.maximumRequestIDBytes) } catch {
                throw error.at(.requestID)
            }
        }
        guard modifications.count + shares.count <= limits.modifyItems else {
            throw ZoneLogError.overLimit(
                "modifyItems", of: limits.modifyItems, "The modify has \(modifications.count + shares.count) items",
                "Split it.")
        }
        try addItems(modifications, limits: limits)

        if options.isAtomic { try failAtomically(ifAny: invalidItems) }
        if options.requestID != nil {
            let settings = (time?.description ?? "").withView { XXH64.hash($0, seed: options.isAtomic ? 1 : 0) }
            var scratch = ByteString(capacity: 512)
            fingerprint = items.reduce(settings) { $0 &+ $1.hash(using: &scratch) }
            for (place, operations) in operations {
                scratch = ByteString(items[place].name)
                for operation in operations { operation.encode(into: &scratch) }
                fingerprint &+= XXH64.hash(scratch, seed: 1)
            }
            for edit in shares {
                let deletion = edit.deletion.map { deletion in
                    Item(
                        name: arena.copy(deletion.id.name),
                        action: .delete(changeTag: deletion.changeTag.map { arena.copy($0) }))
                }
                fingerprint &+= deletion?.hash(using: &scratch) ?? XXH64.hash(edit.encoded)
            }
        }
    }

    /// Throws the first culprit's error, carrying every item's.
    func failAtomically(ifAny failures: [Record.ID: ZoneLogError]) throws {
        guard !failures.isEmpty, let culprit = items.first(where: { failures[$0.id] != nil }),
            var error = failures[culprit.id]
        else { return }
        let message = "Nothing was written, because \(culprit.id) failed in the same atomic batch."
        error.itemErrors = items.map { failures[$0.id] ?? ZoneLogError(.batchRequestFailed, message, recordID: $0.id) }
        throw error
    }

    private mutating func addItems(_ modifications: [Modification], limits: Limits) throws {
        var budget = SizeBudget(limits: limits)
        items.reserveCapacity(modifications.count)
        places.reserveCapacity(modifications.count)
        for modification in modifications {
            let id = modification.id
            let name = arena.copy(id.name)
            guard places.updateValue(items.count, forKey: name) == nil else {
                throw ZoneLogError(
                    .invalidArguments, "The record \(id) appears twice in one modify. Give each record one item.",
                    recordID: id
                ).at(.name)
            }
            var action = Action.invalid
            do throws(ZoneLogError) {
                let valid = try validated(modification, id: id)
                if !modification.operations.isEmpty { operations[items.count] = try modification.checkedOperations() }
                action = valid
            } catch var error {
                error.recordID = id
                invalidItems[id] = error
            }
            if case .save(let save) = action {
                var operands = ByteString()
                for operation in modification.operations { operation.encode(into: &operands) }
                try budget.spend(save.edits.count + operands.count, on: id)
            }
            items.append(Item(name: name, action: action))
        }
        weight = budget.spent + items.count * 512 + shares.count << 20
    }

    private mutating func validated(_ modification: Modification, id: Record.ID) throws(ZoneLogError) -> Action {
        do { try Names.validate(id.name, as: "record name") } catch { throw error.at(.name) }
        if let flaw = modification.flaw { throw flaw }
        switch modification.action {
        case .delete(_, let changeTag):
            return .delete(changeTag: changeTag.map { arena.copy($0) })
        case .save(let record, let policy):
            let edits = record.edits
            if !edits.type.isEmpty {
                do { try Names.validateIdentifier(edits.type, as: "record type") } catch { throw error.at(.type) }
            }
            if let parent = edits.parent {
                do { try Names.validate(parent.name, as: "name of the parent of \(id)") } catch {
                    throw error.at(.parent)
                }
            }
            let fields = edits.fields.sorted { $0.key.bytesPrecede($1.key) }
            for (key, value) in fields {
                do { try EncodedFields.check(value, for: key, of: id) } catch { throw error.at(.field(key)) }
            }
            let encoded = arena.slice {
                for (key, value) in fields { EncodedFields.encode(value, for: key, into: &$0) }
            }
            if let held = record.stored { heldVersions.append(held) }
            return .save(
                Save(
                    type: arena.copy(edits.type), policy: policy, changeTag: edits.changeTag.map { arena.copy($0) },
                    parent: arena.copy(edits.parent?.name ?? ""), setsParent: edits.setsParent,
                    held: record.stored?.header.fields ?? .empty, edits: encoded.view))
        }
    }
}

extension ModifyRequest.Item {
    /// Receipts store a sum of these, so it is part of the storage format.
    fileprivate func hash(using writer: inout ByteString) -> UInt64 {
        writer.removeAll()
        writer.counted(name)
        switch action {
        case .invalid:
            writer.byte(0)
        case .delete(let changeTag):
            writer.byte(changeTag == nil ? 1 : 2)
            writer.counted(changeTag ?? .empty)
        case .save(let save):
            writer.byte(save.policy.checksTag ? 3 : 4)
            writer.byte(save.policy.writes.rawValue)
            writer.byte(save.setsParent ? 1 : 0)
            for text in [save.type, save.changeTag ?? .empty, save.parent, save.held] { writer.counted(text) }
            writer.append(save.edits)
        }
        return XXH64.hash(writer)
    }
}
