import ZoneLogModel

/// What to do with an edit, given the server's record as last fetched.
enum Plan: Sendable {
    case send(changeTag: String?, Delta)
    /// The server's record is already as the edit would leave it.
    case skip
    case reject(ZoneLogError)
}

extension Replica {
    /// It calls the app's merge, and so holds no transaction.
    func plan(_ edit: Edit, in zone: ZoneRow) throws -> Plan {
        let (server, base, local) = try store.read { transaction in
            try (
                transaction.serverRecord(edit.id, in: zone),
                edit.base.map { try transaction.withServerAssets($0, in: zone) },
                transaction.withServerAssets(edit.local, in: zone)
            )
        }
        if edit.mayHaveBeenApplied(to: server) { return edit.showsIn(server) ? .skip : .reject(.outcomeLost) }
        guard edit.kind != .deletion else { return .send(changeTag: server?.changeTag, Delta()) }
        guard let server else {
            guard edit.kind == .update else { return .send(changeTag: nil, Delta(from: nil, to: local)) }
            return .reject(
                ZoneLogError(.unknownItem, "The record \(edit.id) has been deleted, or is no longer shared with you."))
        }
        guard server.type == edit.type else { return .reject(.retyped(local)) }

        var mine = edit.delta
        for key in mine.fields.keys { mine.fields[key] = .some(local[key]) }
        var merged = mine.applied(to: server)
        if base == nil || (!mine.isEmpty && !Delta(from: base, to: server).isEmpty) {
            merged = options.merge(Conflict(zoneID: zone.id, base: base, local: local, server: server, merged: merged))
        }
        var delta = Delta(from: server, to: merged)
        for operation in edit.operations { delta.fields[operation.key] = .some(operation.expectedResult(on: server)) }
        _ = try EncodedFields.encode(checking: delta.sortedFields, of: edit.id)
        try merged.parent.map { try Names.validate($0.name, as: "name of the parent of \(edit.id)") }
        // Otherwise the server has to confirm that its record is still that one.
        let maySkip = edit.transaction == nil && zone.gap == nil
        return delta.isEmpty && maySkip ? .skip : .send(changeTag: server.changeTag, delta)
    }

    /// One edit of a transaction whose outcome was lost can tell what became of them all.
    /// - Returns: The plan for each, or nil if they are to be planned afresh.
    func planInDoubt(forTransaction edits: [Edit], in zone: ZoneRow) throws -> Plan? {
        guard edits.first?.transaction != nil, edits.first?.sent != nil else { return nil }
        let pairs = try store.read { transaction in
            try edits.map { (edit: $0, server: try transaction.serverRecord($0.id, in: zone)) }
        }
        guard pairs.allSatisfy({ $0.edit.mayHaveBeenApplied(to: $0.server) }) else { return nil }
        let isDone =
            pairs.allSatisfy { $0.edit.showsIn($0.server) }
            || pairs.contains {
                $0.edit.kind == .creation && $0.edit.sent?.changeTag == nil && $0.server?.created?.user == user
                    && $0.edit.showsIn($0.server)
            }
        return isDone ? .skip : .reject(.outcomeLost)
    }
}

extension Edit {
    /// An unchanged tag shows that an earlier try was not applied. A record that is absent may have come and gone.
    fileprivate func mayHaveBeenApplied(to server: Record?) -> Bool {
        sent.map { $0.changeTag == nil || $0.changeTag != server?.changeTag } ?? false
    }

    /// Whether the record is as that try would have left it. Another device's count could look the same.
    fileprivate func showsIn(_ server: Record?) -> Bool {
        guard kind != .deletion else { return server == nil }
        guard let sent, let server, operations.isEmpty || sent.changeTag == nil else { return false }
        return Delta(from: server, to: sent.delta.applied(to: server)).isEmpty
    }
}
