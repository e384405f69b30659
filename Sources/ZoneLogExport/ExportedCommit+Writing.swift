import ZoneLogCommit
import ZoneLogEngine
import ZoneLogWire

extension ExportedCommit {
    func write(to lines: inout ExportLineWriter, continues: Bool) throws {
        func line(_ kind: String, _ members: (inout JSONWriter) -> Void = { _ in }) throws {
            try lines.line(kind) { json in
                json.member("position", position)
                json.member("commitID", commit.id.hexadecimal)
                json.member("zone", commit.zone?.name)
                json.member("owner", commit.zone?.owner)
                if commit.zone?.isHidden == true { json.member("mirror", true) }
                if continues { json.member("continues", true) }
                commit.stamp.map { json.members(of: $0) }
                members(&json)
            }
        }
        switch commit.content {
        case .upkeep:
            break
        case .forgotten:
            try line("forgotten")
        case .share(let change):
            try line(change.isEnded ? "shareEnded" : "share") { json in
                json.members(of: change.share)
            }
        case .view(_, let change):
            try line(change.isGain ? "shareGained" : "shareLost") { json in
                json.member("share", change.mirror)
                json.member("clock", change.clock)
                guard let former = change.former else { return }
                json.object("former") { json in
                    json.member("commitID", former.commitID.hexadecimal)
                    json.member("head", former.head)
                    json.member("horizon", former.horizon)
                    json.member("sourceHorizon", former.sourceHorizon)
                    json.member("changeCount", former.changeCount)
                }
            }
        case .subscription(let stored, _):
            try line("subscription") { json in
                json.member(
                    "summary",
                    "\(stored.subscription.id) of \(stored.user) in the \(stored.scope) database is \(stored.status)")
                json.member("stored", stored.encoded.withView(\.data).base64EncodedString())
            }
        case .rules(let rules, _):
            try line("rules") { json in json.objects("rules", rules) { $0.members(of: $1) } }
        case .schema(let change):
            try line("schema") { json in
                json.member("environment", change.environment?.description)
                json.member("ckdb", change.schema.ckdb)
            }
        case .erasure(_, let erasure):
            try line("erasure") { json in
                json.member("zonePosition", erasure.zone)
                json.member("sequence", erasure.sequence)
                if erasure.sparesNamesakes { json.member("sparesNamesakes", true) }
            }
        case .zone(_, let event, let horizon):
            try line(event.kind.exportName) { json in
                json.member("incarnation", event.incarnation.hexadecimal)
                json.member("firstEventTime", firstEventTime?.description)
                json.member(horizon)
                if event.clock > 0 { json.member("clock", event.clock) }
                if event.kind == .purged && !event.keepsSubscriptions { json.member("endsSubscriptions", true) }
            }
        case .records(_, let records):
            try line("commit") { json in
                json.member("firstSequence", records.sequences.lowerBound)
                json.member("eventCount", records.sequences.count)
                json.member("lineCount", records.events.count)
                json.member("requestID", records.requestID)
                records.receipt.map { json.member($0) }
            }
            for event in records.events { try lines.line(event.kind.exportName) { $0.members(of: event) } }
        }
    }
}

extension JSONWriter {
    fileprivate mutating func members(of stamp: Stamp) {
        member("time", stamp.instant.description)
        member("user", stamp.user)
        member("device", stamp.device)
    }

    fileprivate mutating func member(_ horizon: Horizon) {
        guard horizon != .start else { return }
        guard horizon != .end else { return member("horizon", "end") }
        object("horizon") { json in
            json.member("sequence", horizon.sequence)
            json.member("commitID", horizon.commitID.hexadecimal)
            json.member("time", horizon.time.description)
        }
    }

    fileprivate mutating func member(_ receipt: Receipt) {
        object("receipt") { json in
            json.member("user", receipt.user)
            json.member("fingerprint", receipt.fingerprint.hexadecimal)
            json.objects("failures", receipt.failures) { json, failure in
                json.member("name", failure.id.name)
                json.member("code", failure.code.description)
                json.member("message", failure.message)
                json.member("rule", failure.rule)
                failure.serverSequence.map { json.member("serverSequence", $0) }
            }
        }
    }

    fileprivate mutating func members(of event: PlannedEvent) {
        let header = event.record.header
        member("sequence", event.sequence)
        member("name", header.name.string)
        member("type", header.type.string)
        member("tag", header.changeTag)
        member("parent", header.parentID?.name)
        if case let created = header.created, created != header.modified {
            object("created") { $0.members(of: created) }
        }
        if let lineage = event.lineage {
            object("lineage") { json in
                lineage.previous.map { json.member("previous", $0) }
                json.member("birth", lineage.birth)
                lineage.marker.map { json.member("marker", $0) }
            }
        }
        if event.kind == .save { fieldsMember(of: Record(event.record)) }
        if event.kind == .mirrored, let pointer = try? MirrorPointer(header) {
            member("sourceSequence", pointer.sequence)
            member("sourceTag", pointer.tag.hexadecimal)
        }
        if event.isDeletion { member("cause", Deletion(event.record).cause?.name) }
    }
}
