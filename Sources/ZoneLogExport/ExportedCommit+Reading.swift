import Foundation
import ZoneLogCommit
import ZoneLogEngine
import ZoneLogWire

extension ExportedCommit {
    enum Part {
        /// If it `continues`, the next commit is of the same group.
        case commit(ExportedCommit, continues: Bool)
        case asset(AssetChunk)
        case end
    }

    /// The next commit with all its events, or whatever else comes next.
    static func read(from lines: inout ExportLineReader) throws -> Part {
        let (kind, line) = try lines.next()
        if kind == "end" { return .end }
        if kind == "asset" { return .asset(try AssetChunk(line)) }

        let (id, position) = (try line.hexadecimal("commitID"), try line.count("position", from: 1))
        let lineNumber = lines.lineNumber
        let content =
            try kind == "commit" ? readRecords(of: line, commitID: id, from: &lines) : line.content(ofKind: kind)
        var exported = ExportedCommit(PlannedCommit(id: id, content: content, position: position), line: lineNumber)
        if case .zone = content, line.has("firstEventTime") {
            exported.firstEventTime = try line.instant("firstEventTime")
        }
        return .commit(exported, continues: line.has("continues"))
    }

    private static func readRecords(of line: JSONObject, commitID: UInt64, from lines: inout ExportLineReader) throws
        -> PlannedCommit.Content
    {
        let (first, lineCount) = (try line.count("firstSequence", from: 1), try line.count("lineCount"))
        var records = PlannedRecords(sequences: first..<first + (try line.count("eventCount")), events: [])
        records.requestID = try line.string("requestID")
        if let requestID = records.requestID {
            try Names.validate(requestID, as: "request ID", maximumBytes: Receipt.maximumRequestIDBytes)
            if line.has("receipt") { records.receipt = try line.object("receipt").receipt(for: requestID) }
        }
        let zone = try line.zone()
        guard lineCount > 0 else { return .records(zone, records) }

        let stamp = try line.stamp()
        var (allowed, names): (Range<Int>, Set<Record.ID>) = (records.sequences, [])
        for _ in 0..<lineCount {
            let (kind, eventLine) = try lines.next()
            let event = try eventLine.event(
                kind, among: allowed, tagBase: commitID &- UInt64(first), stamp: stamp, in: zone)
            guard names.insert(event.record.header.id).inserted else {
                throw ZoneLogError(.invalidArguments, "The record \(event.record.header.id) is in this commit twice.")
            }
            records.events.append(event)
            allowed = event.sequence + 1..<allowed.upperBound
        }
        return .records(zone, records)
    }
}

extension JSONObject {
    /// For the commits that take one line.
    fileprivate func content(ofKind kind: String) throws -> PlannedCommit.Content {
        if let step = ZoneEvent.Kind(exportName: kind) {
            var event = try ZoneEvent(
                kind: step, incarnation: hexadecimal("incarnation"), stamp: stamp(),
                keepsSubscriptions: step == .purged && !has("endsSubscriptions"))
            if has("clock") { event.clock = try count("clock") }
            return try .zone(zone(), event, horizon())
        }
        switch kind {
        case "erasure":
            let erasure = try Erasure(
                zone: count("zonePosition"), sequence: count("sequence", from: 1), stamp: stamp(),
                sparesNamesakes: has("sparesNamesakes"))
            return .erasure(try zone(), erasure)
        case "share", "shareEnded":
            return .share(try ShareChange(share: share(in: zone()), isEnded: kind == "shareEnded", stamp: stamp()))
        case "shareGained", "shareLost":
            var change = try ViewChange(
                mirror: name("share"), isGain: kind == "shareGained", clock: count("clock"), stamp: stamp())
            guard try zone().isView, ZoneID.isMirror(named: change.mirror) else {
                throw error(at: "share", "is not a mirror that a view can have.")
            }
            if has("former"), case let former = try object("former") {
                change.former = try FormerView(
                    commitID: former.hexadecimal("commitID"), head: former.count("head"),
                    horizon: former.count("horizon"),
                    sourceHorizon: former.count("sourceHorizon"), changeCount: former.count("changeCount"))
            }
            return .view(try zone(), change)
        case "subscription":
            let stored = try? Data(base64Encoded: requiredString("stored"))?.withView { bytes in
                var reader = ByteReader(bytes)
                return try StoredSubscription(from: &reader)
            }
            guard let stored else { throw error(at: "stored", "is not a subscription.") }
            return .subscription(stored, try stamp())
        case "schema":
            let schema = try Schema(ckdb: requiredString("ckdb"))
            let environment = try string("environment").flatMap(Schema.Environment.init(named:))
            return .schema(SchemaChange(schema: schema, environment: environment, stamp: try stamp()))
        case "rules":
            return try .rules(required("rules").rules(), stamp())
        case "forgotten":
            return .forgotten
        default:
            throw ZoneLogError(
                .incompatibleStore,
                "This ZoneLog has no commits of the kind \(Names.quoted(kind)). Upgrade to replay it.")
        }
    }

    fileprivate func zone() throws -> ZoneID {
        var id = ZoneID(name: try name("zone"), owner: try optionalName("owner"))
        id.isHidden = has("mirror")
        guard
            !id.isHidden
                || (id.isView ? id.name.utf8.count < 20 && Int(id.name) != nil : ZoneID.isMirror(named: id.name))
        else {
            throw error(at: "mirror", "needs a name that starts with the number of its zone.")
        }
        return id
    }

    fileprivate func event(_ name: String, among sequences: Range<Int>, tagBase: UInt64, stamp: Stamp, in zone: ZoneID)
        throws -> PlannedEvent
    {
        guard let kind = PlannedEvent.Kind(exportName: name) else {
            throw error(at: "kind", "is \(Names.quoted(name)), where one of the commit's events should be.")
        }
        let sequence = try count("sequence")
        guard sequences.contains(sequence) else {
            throw error(at: "sequence", "is out of order, or outside its commit.")
        }
        let (id, type) = (Record.ID(try self.name("name")), try requiredString("type"))
        try Names.validateIdentifier(type, as: "record type")

        var contents = ByteString()
        if kind == .save {
            contents = try EncodedFields.encode(
                checking: fields(in: FieldContext(zone: zone)).filter { $0.value != nil }, of: id)
        }
        if kind == .mirrored {
            contents = try MirrorPointer(sequence: count("sourceSequence", from: 1), tag: hexadecimal("sourceTag"))
                .encoded
        }
        guard (kind == .mirrored) == zone.isHidden || kind == .deletion else {
            throw error(at: "kind", "does not belong in this kind of zone.")
        }
        if kind == .deletion { contents.append(try optionalName("cause") ?? "") }
        let record = StoredRecord(
            id: id, type: type, parent: try optionalName("parent").map { Record.ID($0) },
            tag: tagBase &+ UInt64(sequence),
            created: try has("created") ? object("created").stamp() : stamp, modified: stamp, fields: contents)
        return PlannedEvent(
            sequence: sequence, kind: kind, record: record,
            lineage: try has("lineage") ? object("lineage").lineage(of: sequence) : nil)
    }

    private func lineage(of sequence: Int) throws -> Lineage {
        let lineage = Lineage(
            previous: try count("previous", from: 1), birth: try count("birth", from: 1),
            marker: try has("marker") ? count("marker", from: 1) : nil)
        guard max(lineage.previous ?? 0, lineage.marker ?? 0, lineage.birth - 1) < sequence else {
            throw error(at: "previous", "or its neighbours point past their own event.")
        }
        return lineage
    }

    fileprivate func receipt(for requestID: String) throws -> Receipt {
        let failures = try objects("failures").map { failure in
            Receipt.Failure(
                id: Record.ID(try failure.name("name")), code: ZoneLogError.Code(try failure.name("code")),
                message: try failure.requiredString("message"), rule: try failure.optionalName("rule"),
                serverSequence: try failure.has("serverSequence") ? failure.count("serverSequence") : nil)
        }
        return Receipt(
            requestID: requestID, user: try name("user"), fingerprint: try hexadecimal("fingerprint"),
            failures: failures)
    }

    private func share(in zone: ZoneID) throws -> Share {
        var share = Share(zoneID: zone, root: try optionalName("root").map { Record.ID($0) }, link: try name("link"))
        guard share.link.utf8.count <= Share.maximumLinkBytes else { throw error(at: "link", "is too long.") }
        share.linkPermission = try string("linkPermission").flatMap(Share.Permission.named)
        (share.recordName, share.recordFields) = (try optionalName("recordName"), try string("recordFields"))
        share.participants = try objects("participants").map {
            try Share.Participant(
                user: $0.name("user"), permission: Share.Permission.named($0.name("permission")) ?? .readOnly,
                hasAccepted: $0.required("hasAccepted").flag(),
                isInvited: $0.required("isInvited").flag())
        }
        return share
    }

    private func horizon() throws -> Horizon {
        guard has("horizon") else { return .start }
        if (try? string("horizon")) == "end" { return .end }
        let horizon = try object("horizon")
        return try Horizon(
            sequence: horizon.count("sequence", from: 1), commitID: horizon.hexadecimal("commitID"),
            time: horizon.instant("time"))
    }

    fileprivate func stamp() throws -> Stamp {
        try Stamp(at: instant("time"), user: name("user"), device: optionalName("device"))
    }

    fileprivate func instant(_ key: String) throws -> Instant {
        guard let instant = Instant(iso8601: try requiredString(key)) else {
            throw error(at: key, "must be an ISO 8601 time.")
        }
        return instant
    }

    fileprivate func hexadecimal(_ key: String) throws -> UInt64 {
        guard let number = UInt64(try requiredString(key), radix: 16) else {
            throw error(at: key, "must be 16 hexadecimal digits.")
        }
        return number
    }

    func count(_ key: String, from minimum: Int = 0) throws -> Int {
        guard case let number = Int(clamping: try required(key).integer()), (minimum..<1 << 48).contains(number) else {
            throw error(at: key, "is out of range.")
        }
        return number
    }

    private func name(_ key: String) throws -> String {
        let name = try requiredString(key)
        try Names.validate(name, as: key)
        return name
    }

    private func optionalName(_ key: String) throws -> String? {
        try has(key) ? name(key) : nil
    }
}
