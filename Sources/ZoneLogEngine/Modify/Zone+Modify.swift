import Foundation

/// How a modify is carried out.
public struct ModifyOptions: Sendable {
    /// Whether one item's failure fails them all. Otherwise each stands alone, and failures are in the result.
    public var isAtomic: Bool
    /// Makes the call safe to send twice: the same ID and items again return the first result and write nothing.
    /// It is 1 to 128 bytes, and unique to its user and zone. A call that throws is not remembered.
    public var requestID: String?
    /// The commit's time, for an import. It cannot be before the zone's last event.
    public var time: Date?
    /// Whether to create a missing zone. If the modify fails, it stays missing.
    public var createsZone: Bool
    /// Called as each record's files are stored, with the share of them that is done, from 0 to 1.
    public var progress: (@Sendable (Record.ID, Double) -> Void)?

    /// A token from before the first try. If it has expired, compaction may have taken the memory of `requestID` too, so
    /// a call that is not recognised as a retry throws `changeTokenExpired` instead of being applied again.
    package var ifUnexpired: ChangeToken?
    /// A retry need not have the same.
    package var creationOrder: CreationOrder = CreationOrder()

    /// By default a modify is atomic, is timed at now, and needs its zone to exist.
    public init(
        isAtomic: Bool = true, requestID: String? = nil, time: Date? = nil, createsZone: Bool = false,
        progress: (@Sendable (Record.ID, Double) -> Void)? = nil
    ) {
        self.progress = progress
        self.isAtomic = isAtomic
        self.requestID = requestID
        self.time = time
        self.createsZone = createsZone
    }
}

extension Zone {
    /// Saves and deletes records in one commit, and returns once that is on disk. Their order does not matter.
    ///
    /// - Throws: When an atomic batch fails, the first culprit's error, with every item's in `itemErrors`.
    ///   Nothing was written, unless the code is `storageFailure`, which leaves that unknown.
    @discardableResult
    public func modify(
        _ modifications: [Modification], options: ModifyOptions = ModifyOptions()
    ) async throws -> ModifyResult {
        try await modify(modifications, shares: [], options: options)
    }

    /// `modify(_:options:)` that changes shares too, after the records and in the order given.
    ///
    /// - Throws: If one of `shares` fails, its error, even if the batch is not atomic. Nothing was written, and
    ///   `itemErrors` has one for each modification and then one for each of `shares`.
    @discardableResult
    public func modify(_ modifications: [Modification], shares: [ShareEdit], options: ModifyOptions = ModifyOptions())
        async throws -> ModifyResult
    {
        do {
            let result = try await perform(modifications, shares: shares, options: options)
            engine.noteRefusals(result.errors, of: author, in: id)
            return result
        } catch {
            engine.noteRefusals([error], of: author, in: id)
            throw error
        }
    }

    private func perform(_ modifications: [Modification], shares: [ShareEdit], options: ModifyOptions) async throws
        -> ModifyResult
    {
        func request(for items: [Modification]) throws -> ModifyRequest {
            try ModifyRequest(
                items, shares: shares, options: options, zone: address(), isShared: isShared, author: author,
                engine: engine)
        }
        let hasFiles = modifications.contains {
            if case .save(let record, _) = $0.action { record.hasFilesToUpload } else { false }
        }
        guard hasFiles else { return try await engine.perform(request(for: modifications)) }

        var uploaded: [Asset] = []
        let outcome: Result<ModifyResult, any Error>
        do {
            let items = try await uploadingFiles(of: modifications, options: options, uploaded: &uploaded)
            var ready = try request(for: items.stored)
            ready.fingerprint = try request(for: items.anonymous).fingerprint
            outcome = .success(try await engine.perform(ready))
        } catch {
            outcome = .failure(error)
        }
        await engine.withdraw(uploaded)
        return try outcome.get()
    }

    /// `modify(_:options:)` with one policy for all the saves. The result lists the saves first.
    @discardableResult
    public func modify(
        saving records: [Record] = [], deleting ids: [Record.ID] = [],
        savePolicy: SavePolicy = .ifServerRecordUnchanged, options: ModifyOptions = ModifyOptions()
    ) async throws -> ModifyResult {
        try await modify(records.map { .save($0, savePolicy: savePolicy) } + ids.map { .delete($0) }, options: options)
    }

    /// Saves one record.
    /// - Returns: The record as stored. Make further edits to this one, since it has the new tag.
    @discardableResult
    public func save(_ record: Record, savePolicy: SavePolicy = .ifServerRecordUnchanged) async throws -> Record {
        try await savedRecord(by: .save(record, savePolicy: savePolicy))
    }

    /// Changes fields of one record as the server has them.
    /// - Returns: The record as stored.
    /// - Throws: `unknownItem` if there is no such record.
    @discardableResult
    public func update(_ id: Record.ID, _ operations: FieldOperation...) async throws -> Record {
        try await savedRecord(by: .save(Record(type: "", name: id.name), applying: operations))
    }

    private func savedRecord(by modification: Modification) async throws -> Record {
        guard let saved = try await modify([modification]).savedRecords.first else {
            throw ZoneLogError.unknownRecord(modification.id)
        }
        return saved
    }

    /// Deletes one record, and those it owns. It is no error if the record does not exist.
    public func delete(_ id: Record.ID) async throws {
        try await modify([.delete(id)])
    }
}
