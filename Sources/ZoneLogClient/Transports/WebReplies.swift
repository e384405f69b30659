import Foundation
import ZoneLogModel
import ZoneLogWire

extension PackedBody.Element {
    func deletedID() throws -> Record.ID? {
        try object?.flag("deleted") == true ? object?.recordID() : nil
    }

    func record(in zone: ZoneID) throws -> Record {
        switch self {
        case .object(let object): try object.requiring(zone).asRecord(in: zone)
        case .packed(let part): try part.record()
        }
    }
}

extension JSONObject {
    /// For a server too old to give back a call's ID. An object that names no zone passes.
    func requiring(_ zone: ZoneID) throws -> JSONObject {
        guard try self["zoneID"]?.object().asZoneID(defaultOwner: zone.owner) ?? zone == zone else {
            throw error(at: "zoneID", "is another zone.")
        }
        return self
    }

    /// A feed's next token, which has to be of the same feed as the last.
    func token(after last: ChangeToken?) throws -> ChangeToken {
        let next = try ChangeToken(requiredString("syncToken"))
        guard last.map({ ($0.scope, $0.incarnation) == (next.scope, next.incarnation) }) ?? true else {
            throw error(at: "syncToken", "is another feed's.")
        }
        return next
    }

    func first(_ key: String) throws -> JSONObject {
        guard let first = try objects(key).first else { throw error(at: key, "is empty.") }
        return first
    }

    func url(_ key: String) throws -> URL {
        guard let url = URL(string: try requiredString(key).replacingOccurrences(of: "${f}", with: "asset")),
            url.scheme == "https" || url.scheme == "http"
        else { throw error(at: key, "is no web URL.") }
        return url
    }
}
