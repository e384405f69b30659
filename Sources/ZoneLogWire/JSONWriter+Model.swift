import Foundation
import ZoneLogBytes
import ZoneLogModel

/// The shapes that CloudKit Web Services gives records, deletions, zones and errors.
extension JSONWriter {
    package mutating func change(_ change: RecordChange) {
        switch change {
        case .saved(let saved):
            record(saved)
        case .deleted(let deletion):
            self.deletion(of: deletion.id, type: deletion.type, cause: deletion.cause)
        }
    }

    package mutating func item(_ item: ModifyResult.Item) {
        switch item {
        case .saved(let saved): record(saved)
        case .deleted(let id): deletion(of: id, type: nil, cause: nil)
        case .failed(let failure): error(failure)
        }
    }

    package mutating func record(_ record: Record, in zone: ZoneID? = nil) {
        object { json in
            if let zone { json.zoneIDMember(zone) }
            json.members(of: record)
        }
    }

    /// Most of what a server writes goes through here, from the page to the output without being decoded.
    package mutating func members(of record: Record) {
        guard let stored = record.stored, !record.isEdited else {
            member("recordName", record.id.name)
            member("recordType", record.type)
            member("recordChangeTag", record.changeTag)
            fieldsMember(of: record)
            return recordName("parent", record.parent)
        }
        let header = stored.header
        key(quoted: #""recordName":"#)
        string(header.name)
        key(quoted: #""recordType":"#)
        string(header.type)
        key(quoted: #""recordChangeTag":"#)
        changeTag(header.tag)
        key(quoted: #""fields":"#)
        object { $0.fields(header.fields) }
        if !header.parent.isEmpty {
            key(quoted: #""parent":"#)
            object { json in
                json.key(quoted: #""recordName":"#)
                json.string(header.parent)
            }
        }
        let stamps = header.stamps
        key(quoted: #""created":"#)
        stamp(stamps.created)
        key(quoted: #""modified":"#)
        stamp(stamps.modified)
        members(quoted: #""deleted":false"#)
        addZoneMember()
        withExtendedLifetime(stored) {}
    }

    /// The members of a zone in a listing or a database's changes.
    package mutating func zoneMembers(_ id: ZoneID, _ kind: ZoneChange.Kind) {
        zoneIDMember(id)
        member("deleted", kind != .changed)
        if kind == .purged { member("purged", true) }
    }

    /// Everything but its zone.
    package mutating func members(of share: Share) {
        member("root", share.root?.name)
        member("link", share.link)
        member("linkPermission", share.linkPermission?.description)
        member("recordName", share.recordName)
        member("recordFields", share.recordFields)
        objects("participants", share.participants) { json, participant in
            json.member("user", participant.user)
            json.member("permission", participant.permission.description)
            json.member("hasAccepted", participant.hasAccepted)
            json.member("isInvited", participant.isInvited)
        }
    }

    package mutating func zoneIDMember(_ id: ZoneID) {
        object("zoneID") { json in
            json.member("zoneName", id.name)
            json.member("ownerRecordName", id.wireOwner)
            json.member("zoneType", id.isDefault ? "DEFAULT_ZONE" : "REGULAR_CUSTOM_ZONE")
        }
    }

    package mutating func error(_ error: ZoneLogError) {
        object { $0.members(of: error) }
    }

    package mutating func members(of error: ZoneLogError) {
        if let limit = error.limit ?? (error.code == .limitExceeded ? "other" : nil) { limitsReached.insert(limit) }
        member("recordName", error.recordID?.name)
        member("serverErrorCode", error.code.wireName)
        member("reason", error.message)
        member("zoneLogCode", error.code.description)
        member("rule", error.rule)
        member("expiry", error.expiry?.description)
        if let seconds = error.wireRetryAfter { member("retryAfter", seconds) }
        guard let serverRecord = error.serverRecord else { return }
        object("serverRecord") { $0.members(of: serverRecord) }
    }

    private mutating func deletion(of id: Record.ID, type: String?, cause: Record.ID?) {
        object { json in
            json.member("recordName", id.name)
            json.member("recordType", type)
            json.member("deleted", true)
            json.recordName("cause", cause)
        }
    }

    package mutating func recordName(_ name: String, _ id: Record.ID?) {
        guard let id else { return }
        object(name) { $0.member("recordName", id.name) }
    }

    package mutating func member(_ name: String, _ stamp: Stamp) {
        key(name)
        stamp.user.withView { user in
            (stamp.device ?? "").withView {
                self.stamp((stamp.instant, user, $0))
            }
        }
    }

    private mutating func stamp(_ stamp: RecordHeader.LentStamp) {
        object { json in
            json.key(quoted: #""timestamp":"#)
            json.integer(stamp.instant.date.wireMilliseconds)
            if json.writesExactDates { json.member("microseconds", stamp.instant.microseconds) }
            json.key(quoted: #""userRecordName":"#)
            json.string(stamp.user)
            guard json.writesEveryDevice || !stamp.device.isEmpty else { return }
            json.key(quoted: #""deviceID":"#)
            json.string(stamp.device)
        }
    }

    package mutating func fieldsMember(of record: Record) {
        guard let stored = record.stored, !record.isEdited else { return fieldsMember(record.fields) }
        object("fields") { $0.fields(stored.header.fields) }
        withExtendedLifetime(stored) {}
    }

    /// Nil removes a field.
    package mutating func fieldsMember(_ fields: [String: Value?], operations: [FieldOperation] = []) {
        object("fields") { json in
            for operation in operations {
                json.object(operation.key) { json in
                    json.key(operation.kind.rawValue)
                    json.bare(operation.operand)
                    json.member("type", operation.operand.wireType)
                }
            }
            for (name, value) in fields.sorted(by: { $0.key < $1.key }) {
                json.key(name)
                if let value { json.field(value) } else { json.literal(#"{"value":null}"#) }
            }
        }
    }

    private mutating func fields(_ encoded: ByteView) {
        var fields = EncodedFields(encoded)
        while let next = try? fields.next() {
            if let keys = style.desiredKeys, keys.isEmpty || !keys.contains(next.key.string) { continue }
            key(next.key)
            guard let text = next.text else {
                if !plainField(next) { field((try? next.value()) ?? "") }
                continue
            }
            object { json in
                json.key(quoted: #""value":"#)
                json.string(text)
                json.members(quoted: #""type":"STRING""#)
            }
        }
    }

    /// The commonest fields after strings, at a fraction of the cost of making a `Value`.
    private mutating func plainField(_ field: EncodedFields.Field) -> Bool {
        func write(_ type: StaticString, _ value: (inout JSONWriter) -> Void) -> Bool {
            object { json in
                json.key(quoted: #""value":"#)
                value(&json)
                json.members(quoted: type)
            }
            return true
        }
        switch field.scalar {
        case .integer(let number) where !style.numbersAsStrings:
            return write(#""type":"INT64""#) { $0.integer(number) }
        case .date(let date):
            return write(#""type":"TIMESTAMP""#) { $0.date(date) }
        case .reference(let name):
            return write(#""type":"REFERENCE""#) { $0.reference(to: name, action: field.action) }
        default:
            return false
        }
    }

    private mutating func reference(to name: ByteView, action: Reference.Action) {
        object { json in
            json.key(quoted: #""recordName":"#)
            json.string(name)
            json.members(
                quoted: action == .deleteSelf
                    ? #""action":"DELETE_SELF""# : action == .validate ? #""action":"VALIDATE""# : #""action":"NONE""#)
        }
    }

    package mutating func field(_ value: Value) {
        object { json in
            json.key(quoted: #""value":"#)
            json.bare(value)
            json.key(quoted: #""type":"#)
            json.string(value.wireType)
        }
    }

    package mutating func bare(_ value: Value) {
        switch value {
        case .string(let text): string(text)
        case .int64(let number): style.numbersAsStrings ? string(String(number)) : integer(number)
        case .double(let number): style.numbersAsStrings ? string(String(number)) : double(number)
        case .date(let date): self.date(date)
        case .bytes(let data): string(data.base64EncodedString())
        case .list(let members): array(members) { $0.bare($1) }
        case .location(let place): location(place)
        case .asset(let asset):
            object { json in
                json.member("receipt", asset.id)
                json.member("size", asset.size)
                json.member("fileChecksum", asset.checksum.hexadecimal)
                guard let url = json.downloadURL?(asset) else { return }
                // Some clients keep no receipt of an asset that they have read, and send this back instead.
                json.member("referenceChecksum", asset.id)
                json.member("downloadURL", url)
                json.hasWrittenURLs = true
            }
        case .reference(let link):
            link.target.name.withView { reference(to: $0, action: link.action) }
        }
    }

    private mutating func double(_ number: Double) {
        literal(number.isFinite ? String(number) : "null")
    }

    private mutating func location(_ place: Location) {
        let numbers: [(String, Double?)] =
            [("latitude", place.latitude), ("longitude", place.longitude)]
            + Location.readings.map { ($0.name, place[keyPath: $0.path]) }
        object { json in
            for case (let name, let number?) in numbers {
                json.key(name)
                json.double(number)
            }
            if let timestamp = place.timestamp {
                json.key("timestamp")
                json.date(timestamp)
            }
        }
    }

    private mutating func date(_ date: Date) {
        guard writesExactDates else { return integer(date.wireMilliseconds) }
        let seconds = date.timeIntervalSinceReferenceDate
        if let instant = Instant(date), instant.date.timeIntervalSinceReferenceDate.bitPattern == seconds.bitPattern {
            return string(instant.description)
        }
        object { json in
            json.key("secondsSince2001")
            json.double(seconds)
        }
    }
}

extension Value {
    fileprivate var wireType: String { kind?.wireName ?? (list?.kind?.wireName ?? "UNKNOWN") + "_LIST" }
}
