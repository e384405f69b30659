import Foundation
import ZoneLogBytes
import ZoneLogModel

/// What reading a field depends on.
package struct FieldContext {
    /// The zone that references must stay in.
    package var zone: ZoneID
    /// Takes whatever CloudKit's clients are known to send, where the command line would point out a likely slip.
    package var isLenient: Bool = false
    /// The schema's type for a field of the record in hand, which says how to read a value that gives none.
    package var declaredType: (_ key: String) throws -> Schema.FieldType? = { _ in nil }
    /// Hears of a key that is one of ours in another letter case, and was passed over for its value.
    var ignore: (_ key: String, _ ours: String) -> Void = { _, _ in }

    package init(zone: ZoneID, isLenient: Bool = false) {
        self.zone = zone
        self.isLenient = isLenient
    }
}

extension JSONObject {
    /// A record's `fields` member, in order of key bytes. Nil removes a field.
    package func fields(in context: FieldContext) throws -> [(key: String, value: Value?)] {
        try fieldMembers().map { ($0.key, try $0.value.field(named: $0.key, in: context)) }
    }

    /// The same, not yet read.
    func fieldMembers() throws -> [(key: String, value: JSONValue)] {
        let members = try self["fields"]?.object().members.sorted { $0.key.bytesPrecede($1.key) } ?? []
        for (first, second) in zip(members, members.dropFirst()) where first.key.hasSameBytes(as: second.key) {
            throw second.value.error("is given twice.")
        }
        return members
    }

    func location(in context: FieldContext) throws -> Location {
        var place = Location(latitude: try required("latitude").double(), longitude: try required("longitude").double())
        for (name, path) in Location.readings {
            place[keyPath: path] = try inAnyCase(name, in: context) { $0.asDouble != nil }?.double()
        }
        place.timestamp = try inAnyCase("timestamp", in: context) { $0.asDate?.isStorable == true }?.date()
        return place
    }

    func reference(in context: FieldContext) throws -> Reference {
        try requireZone(context.zone, because: "References stay in their zone.")
        try refuseMisspellings(of: ["action"], in: context)
        let name = try string("action") ?? "NONE"
        guard let action = Reference.Action.wireNames.first(where: { $0.name == name })?.action else {
            throw error(at: "action", "is \(Names.quoted(name)). Use NONE, DELETE_SELF or VALIDATE.")
        }
        return Reference(to: Record.ID(try requiredString("recordName")), action: action)
    }

    package func asset() throws -> Asset {
        guard let checksum = UInt64(try requiredString("fileChecksum"), radix: 16) else {
            throw error(at: "fileChecksum", "must be as it was returned.")
        }
        return Asset(
            id: try string("receipt") ?? requiredString("referenceChecksum"),
            size: Int(clamping: try required("size").integer()),
            checksum: checksum)
    }
}

extension Value {
    /// Reads one field, such as `{"value": 5}`.
    package init(json: Data, zone: ZoneID) throws {
        self = try JSONObject(parsing: json).value.argument(named: "", in: FieldContext(zone: zone))
    }
}

extension JSONValue {
    private static let cktoolNames: [String: Value.Kind] = [
        "string": .string, "int64": .int64, "double": .double, "timestamp": .date, "bytes": .bytes,
        "location": .location, "reference": .reference, "asset": .asset,
    ]

    private static let types: [String: (kind: Value.Kind?, isList: Bool)] = {
        var kinds = Dictionary(uniqueKeysWithValues: Value.Kind.allCases.map { ($0.wireName, $0) })
        kinds.merge(["ASSET": .asset, "NUMBER_INT64": .int64, "NUMBER_DOUBLE": .double, "ENCRYPTED_BYTES": .bytes]) {
            $1
        }
        var types: [String: (Value.Kind?, Bool)] = ["LIST": (nil, true), "UNKNOWN_LIST": (nil, true)]
        for (name, kind) in kinds { (types[name], types[name + "_LIST"]) = ((kind, false), (kind, true)) }
        for (name, kind) in cktoolNames {
            (types[name + "Type"], types[name + "ListType"]) = ((kind, false), (kind, true))
        }
        return types
    }()

    /// A field that a query compares with.
    func argument(named key: String, in context: FieldContext) throws -> Value {
        guard let value = try field(named: key, in: context) else {
            throw error("is null, and there is no test for a missing field.")
        }
        return value
    }

    /// Reads `{"value": …, "type": …}`. Without a type, the schema's or else the value's shape decides.
    /// - Returns: Nil for a field that is to be removed.
    func field(named key: String, in context: FieldContext) throws -> Value? {
        if isNull { return nil }
        guard let field = asObject, let bare = field.member("value") else {
            // Some clients leave out whatever is null.
            if let keys = asObject?.members.map(\.key), keys.isEmpty || (context.isLenient && keys == ["type"]) {
                return nil
            }
            throw error("must be an object with a \"value\", such as {\"value\": \"Milk\"}.")
        }
        return try bare.isNull ? nil : bare.value(in: field, named: key, in: context)
    }

    /// Reads `{"increment": …}`, `{"add": […]}` or `{"remove": […]}`, whose values have their type as a field's do.
    /// - Returns: Nil for anything else.
    func operation(on key: String, in context: FieldContext) throws -> FieldOperation? {
        guard let field = asObject, let kind = FieldOperation.Kind.allCases.first(where: { field.has($0.rawValue) })
        else { return nil }
        guard field.member("value") == nil, FieldOperation.Kind.allCases.count(where: { field.has($0.rawValue) }) == 1
        else {
            throw error("can have only one of value, increment, add and remove.")
        }
        let bare = try field.required(kind.rawValue)
        let operand = try bare.value(in: field, named: key, in: context)
        let isNumber = bare.asFlag == nil && (operand.kind == .int64 || operand.kind == .double)
        guard kind == .increment ? isNumber : operand.list != nil else {
            throw bare.error(kind == .increment ? "must be a number." : "must be an array.")
        }
        return FieldOperation(kind, key, operand)
    }

    /// This as the contents of a field, which may give its type.
    private func value(in field: JSONObject, named key: String, in context: FieldContext) throws -> Value {
        let name = try field.inAnyCase("type", in: context) {
            $0.asString.map { Self.types[$0] != nil || $0.hasPrefix("ENCRYPTED_") } ?? false
        }?.string()
        let mark = field.inAnyCase("isEncrypted", in: context) { $0.asFlag != nil }
        if try name?.hasPrefix("ENCRYPTED_") == true || mark?.flag() == true,
            try context.declaredType(key)?.isEncrypted != true
        {
            throw field.value.error("is marked as encrypted, and the schema does not declare it ENCRYPTED.")
        }
        guard let name else {
            func read(as kind: Value.Kind?) throws -> Value {
                try isArray ? list(of: kind, in: context) : single(of: kind, in: context)
            }
            return try context.declaredType(key).flatMap { try? read(as: $0.kind) } ?? read(as: nil)
        }
        guard let type = Self.types[name] else {
            let names = Value.Kind.allCases.map(\.wireName).joined(separator: ", ")
            throw field.error(at: "type", "is \(Names.quoted(name)). Use one of \(names), with _LIST for a list.")
        }
        return try type.isList ? list(of: type.kind, in: context) : single(of: type.kind, in: context)
    }

    /// Milliseconds since 1970, or ISO 8601, or `{"secondsSince2001": …}` for a date that those would round.
    var asDate: Date? {
        if let milliseconds = asInteger { return Date(wireMilliseconds: milliseconds) }
        if let milliseconds = asDouble {
            return Date(
                timeIntervalSinceReferenceDate: (milliseconds - Date.timeIntervalBetween1970AndReferenceDate * 1_000)
                    / 1_000)
        }
        let exact = asObject?["secondsSince2001"]?.asDouble.map(Date.init(timeIntervalSinceReferenceDate:))
        return asString.flatMap(Instant.init(iso8601:))?.date ?? exact
    }

    func date() throws -> Date {
        try require(asDate, "milliseconds since 1970, or an ISO 8601 time such as \"2024-03-01T09:00:00Z\"")
    }

    private func list(of kind: Value.Kind?, in context: FieldContext) throws -> Value {
        var members = try array().map { try $0.single(of: kind, in: context) }
        // In [1, 2.5] the whole number is a double too.
        if members.contains(where: { $0.kind == .double }) {
            members = members.map { $0.int64.flatMap(Double.init(exactly:)).map(Value.double) ?? $0 }
        }
        return .list(Value.List(members, of: kind))
    }

    private func single(of kind: Value.Kind?, in context: FieldContext) throws -> Value {
        switch kind ?? shape {
        case .string:
            return .string(try string())
        case .int64:
            return .int64(try asFlag.map { $0 ? 1 : 0 } ?? asString.flatMap { Int64($0) } ?? integer())
        case .double:
            return .double(try asString.flatMap(Double.init) ?? double())
        case .date:
            return .date(try date())
        case .bytes:
            let text = try string()
            return .bytes(try require(text.hasSuffix("===") ? nil : Data(base64Encoded: text), "base64"))
        case .location:
            return .location(try object().location(in: context))
        case .reference:
            return .reference(try object().reference(in: context))
        case .asset:
            guard asString == nil else {
                throw error(
                    "is text, which for cktool is the key to a local file. No files are read here: upload the asset, and give the object that comes back."
                )
            }
            return .asset(try object().asset())
        case nil:
            throw error(
                "must be a string, a number that a double can hold, a location, a reference, or a flat list of one of those."
            )
        }
    }

    private var shape: Value.Kind? {
        if let object = asObject {
            if object.has("recordName") { return .reference }
            if object.has("fileChecksum") { return .asset }
            return object.has("latitude") || object.has("longitude") ? .location : nil
        }
        if asString != nil { return .string }
        if asFlag != nil || asInteger != nil { return .int64 }
        return asDouble != nil ? .double : nil
    }
}

extension Schema.FieldType {
    /// Nil for a `NUMBER`, which takes two.
    fileprivate var kind: Value.Kind? { Value.Kind.allCases.first { Schema.ScalarType($0) == scalar } }
}
