import ZoneLogModel

/// A commit as an export has it. `docs/export-format.md` describes the lines.
struct ExportedCommit {
    var commit: PlannedCommit
    /// For the creation of a zone into which older events were then imported, the time of the first.
    var firstEventTime: Instant?

    var position: Int { commit.position ?? 0 }
    /// Where it falls among points in time.
    var time: Instant? { firstEventTime ?? commit.stamp?.instant }
}

extension ZoneEvent.Kind {
    var exportName: String {
        switch self {
        case .created: "zoneCreated"
        case .deleted: "zoneDeleted"
        case .purged: "zonePurged"
        }
    }

    init?(exportName name: String) {
        guard let kind = [Self.created, .deleted, .purged].first(where: { $0.exportName == name }) else { return nil }
        self = kind
    }
}

extension StoredEvent.Kind {
    var exportName: String {
        switch self {
        case .save: "save"
        case .deletion: "deletion"
        case .erased: "erasedSave"
        case .mirrored: "mirroredSave"
        }
    }

    init?(exportName name: String) {
        guard let kind = [Self.save, .deletion, .erased, .mirrored].first(where: { $0.exportName == name }) else {
            return nil
        }
        self = kind
    }
}
