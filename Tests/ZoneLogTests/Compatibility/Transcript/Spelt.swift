import Foundation
import ZoneLog

/// How a transcript writes each thing: in ASCII, and so that no two differing values look alike.
enum Spelt {
    /// Swift's strings are equal across Unicode compositions, which escaping keeps apart.
    static func text(_ text: String) -> String {
        let scalars = text.unicodeScalars.map {
            (32...126).contains($0.value) && $0 != "\"" && $0 != "\\"
                ? String($0) : "\\u{\(String($0.value, radix: 16))}"
        }
        return "\"\(scalars.joined())\""
    }

    static func bytes(_ data: Data) -> String {
        if data.count > 1, let first = data.first, data.allSatisfy({ $0 == first }) {
            return "\(data.count) times \(first)"
        }
        return "<\(data.map { String($0) }.joined(separator: " "))>"
    }

    static func value(_ value: Value) -> String {
        switch value {
        case .string(let string): text(string)
        case .int64(let number): "integer \(number)"
        case .double(let number): "double \(number)"
        case .date(let date): "date \(date.timeIntervalSinceReferenceDate)"
        case .bytes(let data): "bytes \(bytes(data))"
        case .location(let place): location(place)
        case .reference(let link):
            "reference \(text(link.target.name)) "
                + name(of: link.action, in: [.none: "none", .deleteSelf: "deleteSelf", .validate: "validate"])
        case .asset(let asset): "asset \(asset.id) of \(asset.size) bytes, checksum \(asset.checksum)"
        case .list(let list): "list of \(kind(list.kind)) [\(list.map(Self.value).joined(separator: ", "))]"
        }
    }

    /// The time is in microseconds since 1970.
    static func stamp(_ stamp: Stamp?) -> String {
        guard let stamp else { return "never" }
        let time = Int64((stamp.time.timeIntervalSinceReferenceDate * 1e6).rounded()) + 978_307_200_000_000
        return "\(time) by \(stamp.user)" + (stamp.device.map { " on \($0)" } ?? "")
    }

    static func version(_ record: Record) -> String {
        "\(text(record.id.name)) \(record.changeTag ?? "untagged")"
    }

    static func change(_ change: RecordChange) -> String {
        switch change {
        case .saved(let record): "saved \(version(record))"
        case .deleted(let deletion):
            "deleted \(deletion.type) \(text(deletion.id.name))"
                + (deletion.cause.map { " with \(text($0.name))" } ?? "")
        }
    }

    static func zone(_ id: ZoneID) -> String {
        "\(id.owner ?? "public")/\(id.name)"
    }

    static func change(_ change: ZoneChange) -> String {
        name(of: change.kind, in: [.changed: "changed", .deleted: "deleted", .purged: "purged"])
            + " \(zone(change.zoneID))"
    }

    static func scope(_ scope: Database.Scope) -> String {
        name(of: scope, in: [.private: "private", .public: "public", .shared: "shared"])
    }

    static func permission(_ permission: Share.Permission?) -> String {
        name(of: permission, in: [nil: "closed", .readOnly: "readOnly", .readWrite: "readWrite"])
    }

    static func error(_ error: ZoneLogError) -> String {
        let codes: [ZoneLogError.Code: String] = [
            .changeTokenExpired: "changeTokenExpired", .zoneNotFound: "zoneNotFound",
            .userDeletedZone: "userDeletedZone", .serverRecordChanged: "serverRecordChanged",
            .referenceViolation: "referenceViolation",
        ]
        let expiries: [ZoneLogError.Expiry: String] = [
            .compacted: "compacted", .zoneRecreated: "zoneRecreated", .restored: "restored",
        ]
        return [
            codes[error.code] ?? "unexpected \(error)", error.expiry.map { name(of: $0, in: expiries) },
            error.recordID.map { text($0.name) }, error.serverRecord.map { "against \(version($0))" },
        ].compactMap(\.self).joined(separator: " ")
    }

    private static func location(_ place: Location) -> String {
        let readings: KeyValuePairs<String, Double?> = [
            "altitude": place.altitude, "horizontalAccuracy": place.horizontalAccuracy,
            "verticalAccuracy": place.verticalAccuracy, "course": place.course, "speed": place.speed,
            "timestamp": place.timestamp?.timeIntervalSinceReferenceDate,
        ]
        return "location \(place.latitude) \(place.longitude)"
            + readings.compactMap { name, reading in reading.map { " \(name) \($0)" } }.joined()
    }

    private static func kind(_ kind: Value.Kind?) -> String {
        name(
            of: kind,
            in: [
                nil: "no kind", .string: "strings", .int64: "integers", .double: "doubles", .date: "dates",
                .bytes: "bytes", .location: "locations", .reference: "references", .asset: "assets",
            ])
    }

    private static func name<Key>(of key: Key, in names: [Key: String]) -> String {
        names[key] ?? "unknown"
    }
}
