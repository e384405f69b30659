import Foundation
import ZoneLog

/// The design, written as plainly as it can be, with no thought for speed. It shares no logic with the engine.
struct Model {
    struct Row: Equatable {
        var type: String
        var parent: Record.ID?
        var fields: [String: Value]
        /// Tags are random, so the model takes each from the store, and checks that it is new.
        var tag = ""
        var created: Date
        var modified: Date

        func targets(_ action: Reference.Action) -> [Record.ID] {
            let references = fields.values.flatMap { $0.list.map(Array.init) ?? [$0] }.compactMap(\.reference)
            return references.filter { $0.action == action }.map(\.target)
        }

        /// The records that have to exist for as long as this one does.
        var held: [Record.ID] { targets(.validate) + (parent.map { [$0] } ?? []) }
    }

    typealias Rows = [Record.ID: Row]

    struct Commit {
        /// Never reused, even after a restore.
        let number: Int
        let time: Date
        /// Nil for a deletion.
        var changes: [Record.ID: Row?]
        var rowsAfter: Rows
    }

    struct Share {
        let link: String
        /// Whether each invited user may write.
        var invited: [String: Bool] = [:]
        var accepted: Set<String> = []
    }

    struct Zone {
        /// Never reused, even after a restore.
        let incarnation: Int
        var commits: [Commit] = []
        /// By root, which is nil for the whole zone.
        var shares: [Record.ID?: Share] = [:]
        /// How many of the commits have been compacted.
        var compacted = 0

        var rows: Rows { commits.last?.rowsAfter ?? [:] }
        var eventCount: Int { events(in: commits.count) }
        var horizon: Int { events(in: compacted) }

        func events(in commitCount: Int) -> Int { commits.prefix(commitCount).reduce(0) { $0 + $1.changes.count } }
        func rows(after commitCount: Int) -> Rows { commits.prefix(commitCount).last?.rowsAfter ?? [:] }
        /// How many commits ended at or before an event.
        func commitCount(at sequence: Int) -> Int { (0...commits.count).last { events(in: $0) <= sequence } ?? 0 }

        mutating func blank(_ id: Record.ID) {
            for index in commits.indices {
                commits[index].rowsAfter[id]?.fields = [:]
                commits[index].changes[id]??.fields = [:]
            }
        }
    }

    var zones: [String: Zone] = [:]
    var purged: Set<String> = []
    var everyIncarnation: Set<Int> = []
    /// The number of each change to any zone, in order.
    var journal: [Int] = []
}

/// One item of a modify, as the model sees it.
enum ModelItem {
    struct Save {
        var type: String
        var policy: SavePolicy
        var tag: String?
        /// What the device holds, with its edits applied.
        var fields: [String: Value]
        var parent: Record.ID?
        var editedKeys: Set<String>
        var editedParent: Bool
        /// Field operations on `n` and `tags`.
        var increment: Int64?
        var toggle: (tag: Value, isAdded: Bool)?
    }

    case save(Save)
    case delete(tag: String?)
}

/// What a modify has to do to a zone's records.
struct ModelOutcome {
    var failures: [Record.ID: ZoneLogError.Code] = [:]
    var isOverLimit = false
    var rows: Model.Rows
    /// The saves that took effect.
    var saved: Set<Record.ID> = []

    init(
        of items: [Record.ID: ModelItem], on before: Model.Rows, at time: Date, limits: Limits, rules: ModelRules? = nil
    ) {
        rows = before
        var saves: Model.Rows = [:]
        var deletions: Set<Record.ID> = []
        for (id, item) in items {
            let server = before[id]
            switch item {
            case .delete(let tag):
                guard let server else { continue }
                if tag != nil && tag != server.tag { failures[id] = .serverRecordChanged } else { deletions.insert(id) }
            case .save(let save):
                failures[id] = Self.objection(to: save, server: server)
                if failures[id] == nil { saves[id] = Self.merge(save, into: server, at: time) }
            }
        }

        while true {
            let broken = saves.keys.filter { Self.isBroken($0, in: before.merging(saves) { $1 }, before: before) }
            for id in broken { (failures[id], saves[id]) = (.referenceViolation, nil) }
            guard broken.isEmpty else { continue }
            func refusals(among ids: some Sequence<Record.ID>, deleting: Bool) -> Set<Record.ID> {
                rules?.refused(among: Set(ids), deleting: deleting, from: before, to: before.merging(saves) { $1 }) {
                    saves[$0] == nil ? nil : $0
                } ?? []
            }
            var refused = refusals(among: saves.keys, deleting: false)
            if refused.isEmpty {
                let adopted = saves.filter { id, row in
                    before[id].map { !Set(row.targets(.deleteSelf)).isSubset(of: $0.targets(.deleteSelf)) } ?? false
                }
                refused = refusals(among: adopted.keys, deleting: true)
            }
            if refused.isEmpty { break }
            for id in refused { (failures[id], saves[id]) = (.permissionFailure, nil) }
        }
        let withSaves = before.merging(saves) { $1 }
        while true {
            let gone = Self.cascade(from: deletions, in: withSaves)
            rows = withSaves.filter { !gone.contains($0.key) }
            let refused =
                rules?.refused(among: deletions, from: before, to: rows) { parent in
                    deletions.contains(parent)
                        ? parent : deletions.first { Self.cascade(from: [$0], in: withSaves).contains(parent) }
                } ?? []
            for id in refused { failures[id] = .permissionFailure }
            deletions.subtract(refused)
            guard refused.isEmpty else { continue }
            let held = Set(rows.values.flatMap(\.held))
            let blocked = deletions.filter { !Self.cascade(from: [$0], in: withSaves).isDisjoint(with: held) }
            if blocked.isEmpty { break }
            for id in blocked { failures[id] = .referenceViolation }
            deletions.subtract(blocked)
        }
        saved = Set(saves.keys).intersection(rows.keys)

        let owners = rows.values.flatMap { Set($0.targets(.deleteSelf)) }
        isOverLimit =
            rows.keys.contains { Self.ancestors(of: $0, in: rows).count >= limits.parentDepth }
            || owners.contains { owner in owners.count { $0 == owner } > limits.ownedRecords ?? .max }
    }

    private static func objection(to save: ModelItem.Save, server: Model.Row?) -> ZoneLogError.Code? {
        let isChecked = [.ifServerRecordUnchanged, .replaceIfServerRecordUnchanged].contains(save.policy)
        // The simulation's schema has no doubles.
        let mistyped: ZoneLogError.Code? =
            merge(save, into: server, at: .now).fields.values.contains { $0.double != nil } ? .invalidArguments : nil
        guard let server else { return isChecked && save.tag != nil ? .unknownItem : mistyped }
        if isChecked && save.tag != server.tag { return .serverRecordChanged }
        return save.type == server.type ? mistyped : .serverRejectedRequest
    }

    private static func merge(_ save: ModelItem.Save, into server: Model.Row?, at time: Date) -> Model.Row {
        var row = mergeValues(save, into: server, at: time)
        if let amount = save.increment { row.fields["n"] = .int64((server?.fields["n"]?.int64 ?? 0) + amount) }
        guard let (tag, isAdded) = save.toggle else { return row }
        var tags = server?.fields["tags"]?.list.map(Array.init)
        if !isAdded {
            tags?.removeAll { $0 == tag }
        } else if tags?.contains(tag) != true {
            tags = (tags ?? []) + [tag]
        }
        row.fields["tags"] = tags.map { .list(Value.List($0, of: .string)) }
        return row
    }

    private static func mergeValues(_ save: ModelItem.Save, into server: Model.Row?, at time: Date) -> Model.Row {
        var row = Model.Row(
            type: save.type, parent: save.parent, fields: save.fields, created: server?.created ?? time, modified: time)
        guard let server, ![.replace, .replaceIfServerRecordUnchanged].contains(save.policy) else { return row }
        row.fields = server.fields
        for key in save.policy == .allKeys ? save.editedKeys.union(save.fields.keys) : save.editedKeys {
            row.fields[key] = save.fields[key]
        }
        if !save.editedParent && (save.policy != .allKeys || save.parent == nil) { row.parent = server.parent }
        return row
    }

    private static func isBroken(_ id: Record.ID, in rows: Model.Rows, before: Model.Rows) -> Bool {
        let closesCycle = rows[id]?.parent != before[id]?.parent && ancestors(of: id, in: rows).contains(id)
        return closesCycle || (rows[id]?.held ?? []).contains { rows[$0] == nil }
    }

    static func ancestors(of id: Record.ID, in rows: Model.Rows) -> [Record.ID] {
        var found: [Record.ID] = []
        while let parent = rows[found.last ?? id]?.parent, !found.contains(parent) { found.append(parent) }
        return found
    }

    private static func cascade(from roots: Set<Record.ID>, in rows: Model.Rows) -> Set<Record.ID> {
        let more = roots.union(rows.filter { !roots.isDisjoint(with: $0.value.targets(.deleteSelf)) }.keys)
        return more == roots ? roots : cascade(from: more, in: rows)
    }
}

extension Model.Row {
    init(_ record: Record) {
        self.init(
            type: record.type, parent: record.parent, fields: record.fields, tag: record.changeTag ?? "",
            created: record.created?.time ?? .distantPast, modified: record.modified?.time ?? .distantPast)
    }

    func keeping(_ keys: [String]?) -> Model.Row {
        var row = self
        row.fields = fields.filter { keys?.contains($0.key) ?? true }
        return row
    }
}

extension Model.Zone {
    /// The roots of the shares that a record would be in, given these rows. More than one is not allowed.
    func roots(over id: Record.ID, in rows: Model.Rows) -> [Record.ID?] {
        ([nil, id] + ModelOutcome.ancestors(of: id, in: rows)).filter { shares[$0] != nil }
    }

    func nestsShares(in rows: Model.Rows) -> Bool {
        rows.keys.contains { roots(over: $0, in: rows).count > 1 }
    }

    func share(over id: Record.ID, in rows: Model.Rows, acceptedBy user: String) -> Model.Share? {
        roots(over: id, in: rows).compactMap { shares[$0] }.first { $0.accepted.contains(user) }
    }

    /// Nil if nothing in the zone is shared with the user. A root's parent is hidden.
    func view(of user: String) -> Model.Rows? {
        guard shares.values.contains(where: { $0.accepted.contains(user) }) else { return nil }
        var view = rows.filter { share(over: $0.key, in: rows, acceptedBy: user) != nil }
        for case let root? in shares.keys { view[root]?.parent = nil }
        return view
    }

    mutating func append(_ commit: Model.Commit) {
        commits.append(commit)
        shares = shares.filter { root, _ in root.map { commit.rowsAfter[$0] != nil } ?? true }
    }
}
