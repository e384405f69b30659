import Foundation
import ZoneLogModel

/// Reads what `JSONWriter` writes of records and errors, for a client.
extension JSONObject {
    package func asRecord(in zone: ZoneID) throws -> Record {
        guard let tag = UInt64(try requiredString("recordChangeTag"), radix: StoredRecord.tagRadix) else {
            throw error(at: "recordChangeTag", "is not one of ZoneLog's.")
        }
        return try Record(
            checking: recordID(), type: requiredString("recordType"), parent: self["parent"]?.object().recordID(),
            tag: tag,
            created: object("created").asStamp(), modified: object("modified").asStamp(),
            fields: fields(in: FieldContext(zone: zone, isLenient: true)))
    }

    package func recordID() throws -> Record.ID {
        let name = try requiredString("recordName")
        try Names.validate(name, as: "record name")
        return Record.ID(name)
    }

    /// Nil if this is no error.
    package func asError(in zone: ZoneID?) throws -> ZoneLogError? {
        guard let wireName = try string("serverErrorCode") else { return nil }
        let (reason, id) = (try string("reason") ?? wireName, try string("recordName").map { Record.ID($0) })
        // Every error of ours has this.
        guard let code = try string("zoneLogCode") else {
            var error = ZoneLogError(
                wireName == ZoneLogError.Code.permissionFailure.wireName ? .permissionFailure : .networkFailure,
                "Something between this device and ZoneLog refused it: \(Names.quoted(reason)).", recordID: id)
            error.isRefusedByProxy = true
            return error
        }
        let expiry = try string("expiry")
        var error = ZoneLogError(
            ZoneLogError.Code(code), Names.escaped(reason), recordID: id,
            serverRecord: try zone.flatMap { try self["serverRecord"]?.object().asRecord(in: $0) },
            expiry: [ZoneLogError.Expiry.compacted, .zoneRecreated, .restored].first { $0.description == expiry },
            retryAfter: try self["retryAfter"]?.double())
        error.rule = try string("rule")
        return error
    }

    private func asStamp() throws -> Stamp {
        try Stamp(
            at: Instant(microseconds: required("microseconds").integer()), user: requiredString("userRecordName"),
            device: string("deviceID"))
    }
}
