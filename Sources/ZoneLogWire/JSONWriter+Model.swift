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
            if let zone {
                json.key("zoneID")
                json.zoneID(zone)
            }
            json.member("recordName", record.id.name)
            json.member("recordType", record.type)
            json.member("recordChangeTag", record.changeTag)
            json.fieldsMember(of: record)
            json.recordName("parent", record.parent)
            json.stamp("created", record.created)
            json.stamp("modified", record.modified)
            json.member("deleted", false)
        }
    }

    /// The members of a zone in a listing or a database's changes.
    package mutating func zoneMembers(_ id: ZoneID, _ kind: ZoneChange.Kind) {
        key("zoneID")
        zoneID(id)
        member("deleted", kind != .changed)
        if kind == .purged { member("purged", true) }
    }

    /// Everything but its zone.
    package mutating func members(of share: Share) {
        member("root", share.root?.name)
        member("link", share.link)
        member("linkPermission", share.linkPermission?.description)
        key("participants")
        array(share.participants) { json, participant in
            json.object { json in
                json.member("user", participant.user)
                json.member("permission", participant.permission.description)
                json.member("hasAccepted", participant.hasAccepted)
                json.member("isInvited", participant.isInvited)
            }
        }
    }

    package mutating func zoneID(_ id: ZoneID) {
        object { json in
            json.member("zoneName", id.name)
            json.member("ownerRecordName", id.owner)
            json.member("zoneType", id.isDefault ? "DEFAULT_ZONE" : "REGULAR_CUSTOM_ZONE")
        }
    }

    package mutating func error(_ error: ZoneLogError) {
        object { json in
            json.member("recordName", error.recordID?.name)
            json.member("serverErrorCode", error.code.wireName)
            json.member("reason", error.message)
            guard let serverRecord = error.serverRecord else { return }
            json.key("serverRecord")
            json.record(serverRecord)
        }
    }

    private mutating func deletion(of id: Record.ID, type: String?, cause: Record.ID?) {
        object { json in
            json.member("recordName", id.name)
            json.member("recordType", type)
            json.member("deleted", true)
            json.recordName("cause", cause)
        }
    }

    private mutating func recordName(_ name: String, _ id: Record.ID?) {
        guard let id else { return }
        key(name)
        object { $0.member("recordName", id.name) }
    }

    private mutating func stamp(_ name: String, _ stamp: Stamp?) {
        guard let stamp else { return }
        key(name)
        object { json in
            json.member("timestamp", stamp.time.wireMilliseconds)
            json.member("userRecordName", stamp.user)
            json.member("deviceID", stamp.device)
        }
    }

    package mutating func fieldsMember(of record: Record) {
        key("fields")
        object { $0.fields(of: record) }
    }

    private mutating func fields(of record: Record) {
        guard let stored = record.stored, !record.isEdited else {
            for (name, value) in record.fields.sorted(by: { $0.key < $1.key }) {
                key(name)
                field(value)
            }
            return
        }
        // Strings are most of a typical record, and go from the page to the output without being decoded.
        var fields = EncodedFields(stored.header.fields)
        while let next = try? fields.next() {
            if let text = next.text {
                key(next.key)
                field(type: Value.Kind.string.wireName) { $0.string(text) }
            } else if let value = try? next.value() {
                key(next.key)
                field(value)
            }
        }
    }

    private mutating func field(_ value: Value) {
        let type = value.kind?.wireName ?? (value.list?.kind?.wireName ?? "UNKNOWN") + "_LIST"
        field(type: type) { $0.bare(value) }
    }

    private mutating func field(type: String, _ writeValue: (inout JSONWriter) -> Void) {
        object { json in
            json.key("value")
            writeValue(&json)
            json.member("type", type)
        }
    }

    private mutating func bare(_ value: Value) {
        switch value {
        case .string(let text): string(text)
        case .int64(let number): literal(String(number))
        case .double(let number): literal(number.isFinite ? String(number) : "null")
        case .date(let date): self.date(date)
        case .bytes(let data): string(data.base64EncodedString())
        case .list(let members): array(members) { $0.bare($1) }
        case .location(let place): location(place)
        case .asset(let asset):
            object { json in
                json.member("receipt", asset.id)
                json.member("size", asset.size)
                json.member("fileChecksum", asset.checksum.hexadecimal)
            }
        case .reference(let link):
            object { json in
                json.member("recordName", link.target.name)
                json.member("action", link.action.wireName)
            }
        }
    }

    private mutating func location(_ place: Location) {
        let readings = Location.readings.map { ($0.name, place[keyPath: $0.path]) }
        object { json in
            for case (let name, let number?) in [("latitude", place.latitude), ("longitude", place.longitude)]
                + readings
            {
                json.key(name)
                json.bare(.double(number))
            }
            if let timestamp = place.timestamp {
                json.key("timestamp")
                json.date(timestamp)
            }
        }
    }

    private mutating func date(_ date: Date) {
        guard writesExactDates else { return literal(String(date.wireMilliseconds)) }
        let seconds = date.timeIntervalSinceReferenceDate
        if let instant = Instant(date), instant.date.timeIntervalSinceReferenceDate.bitPattern == seconds.bitPattern {
            return string(instant.description)
        }
        object { json in
            json.key("secondsSince2001")
            json.bare(.double(seconds))
        }
    }
}
