import Foundation
import ZoneLogBytes
import ZoneLogModel

/// The body of a Web Services `records/modify` request, with our own `time` and `requestID`. Unknown keys are ignored.
package struct ModifyBody: Sendable {
    package let modifications: [Modification]
    package let time: Date?
    package let requestID: String?
    let source: JSONObject
    private let user: JSONValue?
    private let device: JSONValue?

    /// - Parameters:
    ///   - origin: Where it starts in a file, for errors to have their lines.
    ///   - ignoring: Hears of a key that is one of ours in another letter case, with a value that ours cannot have.
    /// - Throws: `invalidArguments`, naming the place in the JSON.
    package init(
        json: Data, zone: ZoneID, origin: TextPosition? = nil,
        ignoring: @escaping (_ key: String, _ ours: String) -> Void = { _, _ in }
    ) throws {
        var context = FieldContext(zone: zone)
        context.ignore = ignoring
        try self.init(JSONObject(parsing: json, origin: origin), in: context)
    }

    package var namesAuthor: Bool { user != nil || device != nil }

    /// Whom an import says that it is from.
    package func importedAuthor() throws -> (user: String?, device: String?) {
        try (user?.string(), device?.string())
    }
}

/// What one of the `operations` does to its record, or share.
package enum OperationType: String, Sendable {
    case create, update, forceUpdate, replace, forceReplace, delete, forceDelete

    package init(of operation: JSONObject) throws {
        let name = try operation.requiredString("operationType")
        guard let known = OperationType(rawValue: name) else {
            throw operation.error(
                at: "operationType",
                "is \(Names.quoted(name)). Use create, update, forceUpdate, replace, forceReplace, delete or forceDelete."
            )
        }
        self = known
    }

    var checksTag: Bool { self == .update || self == .replace || self == .delete }

    /// Nil for a deletion.
    var savePolicy: SavePolicy? {
        switch self {
        case .create, .update: .ifServerRecordUnchanged
        case .forceUpdate: .changedKeys
        case .replace: .replaceIfServerRecordUnchanged
        case .forceReplace: .replace
        case .delete, .forceDelete: nil
        }
    }
}

extension ModifyBody {
    private init(_ body: JSONObject, in context: FieldContext) throws {
        try body.refuseMisspellings(of: ["requestID", "zoneID"], in: context)
        try body.requireZone(context.zone, because: "Leave it out, or send the batch to that zone.")
        let requestID = try body.string("requestID")
        modifications = try body.objects("operations").enumerated().map { index, operation in
            try Self.modification(from: operation, at: index, requestID: requestID, in: context)
        }
        (self.requestID, source) = (requestID, body)
        // Any number is some time, but another program's seconds, ticks or hours come out in 1970 or past 9999.
        time = try body.inAnyCase("time", in: context) {
            $0.asDate?.isStorable == true && !(0..<365 * 86_400_000).contains($0.asDouble ?? -1)
        }?.date()
        user = body.inAnyCase("user", in: context) { $0.asString != nil }
        device = body.inAnyCase("device", in: context) { $0.asString != nil }
    }

    /// One of the `operations`. For a web client, a value that cannot be read fails only that one.
    package static func modification(
        from operation: JSONObject, at index: Int, requestID: String?, in context: FieldContext
    ) throws
        -> Modification
    {
        let type = try OperationType(of: operation)
        let record = try operation.object("record")
        try record.refuseMisspellings(
            of: ["recordName", "recordType", "recordChangeTag", "fields", "parent"], in: context)
        func newName() -> String { generatedName(requestID: requestID, index: index, zone: context.zone) }
        func name() throws -> String { try record.requiredString("recordName") }
        func tag() throws -> String {
            if let tag = try record.string("recordChangeTag") { return tag }
            throw record.value.error(
                "has no \"recordChangeTag\", which \(type.rawValue) checks. Add it, or use force\(type.rawValue.capitalized)."
            )
        }
        guard let policy = type.savePolicy else {
            let id = Record.ID(try name())
            guard type.checksTag else { return .delete(id) }
            return .delete(id, ifChangeTagIs: try context.isLenient ? record.string("recordChangeTag") : tag())
        }
        let savedName = try type == .create ? record.string("recordName") ?? newName() : name()
        let savedTag = try type.checksTag ? tag() : nil
        do {
            return try save(from: record, named: savedName, changeTag: savedTag, policy: policy, in: context)
        } catch let error as ZoneLogError where context.isLenient && error.code == .invalidArguments {
            return .unreadable(Record.ID(savedName), because: error)
        }
    }

    private static func save(
        from object: JSONObject, named name: String, changeTag: String?, policy: SavePolicy, in context: FieldContext
    ) throws -> Modification {
        // An update may leave the type out, and the engine reads an empty one as the server's.
        var record = Record(type: try object.string("recordType") ?? "", name: name, changeTag: changeTag)
        if object.member("parent") != nil {
            record.parent = try object["parent"]?.object().reference(in: context).target
        }
        var operations: [FieldOperation] = []
        for (key, field) in try object.fieldMembers() {
            if let operation = try field.operation(on: key, in: context) {
                operations.append(operation)
            } else {
                record[key] = try field.field(named: key, in: context)
            }
        }
        return .save(record, savePolicy: policy, applying: operations)
    }

    /// A request with an ID has to name its new records the same way each time it is sent.
    package static func generatedName(requestID: String?, index: Int, zone: ZoneID) -> String {
        guard let requestID else { return UUID().uuidString }
        var source = ByteString()
        for text in [zone.owner, zone.name, requestID] { source.string(text) }
        source.varint(index)
        let digits = [UInt64(1), 2].map { XXH64.hash(source, seed: $0).hexadecimal.uppercased() }
        var name = Array(digits.joined())
        for offset in [20, 16, 12, 8] { name.insert("-", at: offset) }
        return String(name)
    }
}

extension JSONWriter {
    /// As an operation of `records/modify`. A save writes its edits, whatever its policy.
    package mutating func members(of modification: Modification) {
        switch modification.action {
        case .delete(let id, let tag):
            member("operationType", tag == nil ? "forceDelete" : "delete")
            object("record") { json in
                json.member("recordName", id.name)
                json.member("recordChangeTag", tag)
            }
        case .save(let record, let policy):
            let edits = record.edits
            member("operationType", !policy.checksTag ? "forceUpdate" : edits.changeTag == nil ? "create" : "update")
            object("record") { json in
                json.member("recordName", edits.id.name)
                json.member("recordType", edits.type.isEmpty ? nil : edits.type)
                json.member("recordChangeTag", edits.changeTag)
                json.fieldsMember(edits.fields, operations: modification.operations)
                json.recordName("parent", edits.parent)
                guard edits.setsParent && edits.parent == nil else { return }
                json.key("parent")
                json.literal("null")
            }
        }
    }
}
