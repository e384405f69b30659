import Foundation
import Testing
import ZoneLog

extension Simulation {
    /// Few enough to collide often. Two differ only in Unicode composition, and one is as long as a name can be.
    static let recordIDs: [Record.ID] =
        (0..<13).map { "r\($0)" } + ["caf\u{E9}", "cafe\u{301}", Record.ID(String(repeating: "x", count: 255))]

    func modify(_ name: String) async throws {
        var items: [Record.ID: ModelItem] = [:]
        var modifications: [Modification] = []
        for id in Self.recordIDs.shuffled(using: &random).prefix(random.pick([1, 1, 2, 3, 6])) {
            let (modification, item) = randomItem(for: id, in: name)
            modifications.append(modification)
            items[id] = item
        }
        let options = ModifyOptions(
            isAtomic: random.chance(40), requestID: random.chance(30) ? "\(random.next())" : nil)
        let zone = database.zone(named: name)
        let result: Result<ModifyResult, ZoneLogError>
        do { result = .success(try await zone.modify(modifications, options: options)) } catch let error as ZoneLogError
        {
            result = .failure(error)
        }

        guard let before = model.zones[name] else {
            return try #require(result.error?.code == absence(of: name))
        }
        let time = max(clock.withLock { $0 }, before.commits.last?.time ?? .distantPast)
        let expected = ModelOutcome(of: items, on: before.rows, at: time, limits: limits, rules: rules)
        for code in expected.failures.values { count("\(code)") }
        if options.isAtomic && !expected.failures.isEmpty {
            try checkAtomicFailure(#require(result.error), of: modifications, expected: expected)
        } else if expected.isOverLimit {
            try #require(result.error?.code == .limitExceeded)
            count("limitExceeded")
        } else if before.nestsShares(in: expected.rows) {
            try #require(result.error?.code == .alreadyShared)
            count("alreadyShared")
        } else {
            let first = try result.get()
            try accept(first, of: modifications, expected: expected, in: name, at: time)
            if options.requestID != nil {
                let again = try await zone.modify(modifications, options: options)
                try #require(again.token == first.token && again.savedRecords == first.savedRecords)
                try #require(again.errors.map(\.description) == first.errors.map(\.description))
                count("retry")
            }
        }
        try #require(try zone.currentToken().head == model.zones[name]?.eventCount)
    }

    private func checkAtomicFailure(_ error: ZoneLogError, of modifications: [Modification], expected: ModelOutcome)
        throws
    {
        try #require(error.itemErrors.map(\.recordID) == modifications.map(\.id))
        let culprits = error.itemErrors.filter { $0.code != .batchRequestFailed }
        try #require(culprits.first?.code == error.code)
        for culprit in culprits { try #require(culprit.recordID.flatMap { expected.failures[$0] } == culprit.code) }
    }

    func accept(
        _ result: ModifyResult, of modifications: [Modification], expected: ModelOutcome, in name: String, at time: Date
    ) throws {
        let before = model.zones[name]?.rows ?? [:]
        var rows = expected.rows
        var changes: [Record.ID: Model.Row?] = [:]
        for (id, item) in zip(modifications.map(\.id), result.items) {
            switch item {
            case .failed(let error):
                try #require(error.code == expected.failures[id] && error.recordID == id, "\(error)")
                try #require(
                    error.serverRecord.map(Model.Row.init) == (error.code == .serverRecordChanged ? before[id] : nil))
            case .deleted:
                try #require(expected.failures[id] == nil && rows[id] == nil)
            case .saved(let record):
                let tag = try #require(record.changeTag)
                rows[id]?.tag = tag
                try #require(tags.insert(tag).inserted && expected.saved.contains(id) && Model.Row(record) == rows[id])
                changes[id] = rows[id]
                seen.append(record)
            }
        }
        for id in before.keys where rows[id] == nil {
            changes[id] = .some(nil)
            if !modifications.contains(where: { $0.id == id }) { count("cascade") }
        }
        guard !changes.isEmpty else { return }
        let commit = Model.Commit(number: nextNumber(), time: time, changes: changes, rowsAfter: rows)
        model.zones[name]?.append(commit)
    }

    func randomItem(for id: Record.ID, in zone: String) -> (Modification, ModelItem) {
        let versions = seen.filter { $0.id == id }
        let base =
            versions.isEmpty || random.chance(30) ? nil : random.chance(80) ? versions.last : random.pick(versions)
        if random.chance(18) {
            let tag = random.chance(30) ? base?.changeTag : nil
            return (.delete(id, ifChangeTagIs: tag), .delete(tag: tag))
        }

        let usualType = id.name.utf8.count == 2 ? "Note" : "Folder"
        var record = base ?? Record(type: random.chance(90) ? usualType : "Other", name: id.name)
        let policy = random.pick([
            SavePolicy.ifServerRecordUnchanged, .changedKeys, .changedKeys, .allKeys, .replace,
            .replaceIfServerRecordUnchanged,
        ])
        var save = ModelItem.Save(
            type: record.type, policy: policy, tag: record.changeTag, fields: record.fields, parent: record.parent,
            editedKeys: [], editedParent: random.chance(45))
        if save.editedParent {
            save.parent = random.chance(15) ? nil : randomTarget(in: zone)
            record.parent = save.parent
        }
        for key in ["a", "ab", "b", "n"] where random.chance(key == "ab" ? 12 : 35) {
            let value = random.chance(20) ? nil : randomValue(for: key, in: zone)
            (record[key], save.fields[key]) = (value, value)
            save.editedKeys.insert(key)
        }
        var operations: [FieldOperation] = []
        if !save.editedKeys.contains("n") && random.chance(30) {
            save.increment = Int64(random.int(-1...3))
            operations.append(.increment("n", by: Int(save.increment ?? 0)))
        }
        if random.chance(30) {
            let (tag, isAdded) = (Value.string(random.pick(["x", "X", "y", "z"])), random.chance(70))
            save.toggle = (tag, isAdded)
            operations.append(isAdded ? .add([tag], to: "tags") : .remove([tag], from: "tags"))
        }
        return (.save(record, savePolicy: policy, applying: operations), .save(save))
    }

    private func randomTarget(in zone: String) -> Record.ID {
        let existing = model.zones[zone]?.rows.keys.sorted() ?? []
        return random.pick(existing.isEmpty || random.chance(15) ? Self.recordIDs : existing)
    }

    private func randomValue(for key: String, in zone: String) -> Value {
        func reference() -> Value {
            .reference(to: randomTarget(in: zone), action: random.pick([.none, .deleteSelf, .deleteSelf, .validate]))
        }
        switch random.chance(98) ? key : "wrong" {
        case "a": return reference()
        case "ab": return [reference(), reference()]
        // Sizes around a page make the log cut its blocks in every way.
        case "b":
            return .string(
                String(repeating: "\(random.int(0...9)) ", count: random.pick([0, 1, 1, 1, 1, 450, 1_950, 4_500])))
        case "n": return .int64(Int64(random.int(0...5)))
        default: return .double(0.5)
        }
    }
}

extension Result {
    var error: Failure? { if case .failure(let error) = self { error } else { nil } }
}
