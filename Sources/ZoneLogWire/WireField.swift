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

    package init(zone: ZoneID, isLenient: Bool = false) {
        self.zone = zone
        self.isLenient = isLenient
    }
}

extension JSONObject {
    /// A record's `fields` member, in order of key bytes. Nil removes a field.
    package func fields(in context: FieldContext) throws -> [(key: String, value: Value?)] {
        guard try has("fields") else { return [] }
        let fields = try object("fields")
        return try fields.allKeys.sorted { $0.stringValue.bytesPrecede($1.stringValue) }.map {
            ($0.stringValue, try fields.field($0, named: $0.stringValue, in: context))
        }
    }

    /// A member that is a field.
    package func field(_ key: JSONKey, named name: String, in context: FieldContext) throws -> Value? {
        try WireField(from: superDecoder(forKey: key), named: name, in: context).value
    }

    /// A member that is an array of fields.
    package func values(_ key: JSONKey, in context: FieldContext) throws -> [Value] {
        guard try has(key) else { return [] }
        var (array, values): (_, [Value]) = (try nestedUnkeyedContainer(forKey: key), [])
        while !array.isAtEnd {
            guard let value = try WireField(from: array.superDecoder(), named: "", in: context).value else {
                throw error(at: key, "has a null, and there is no test for a missing field.")
            }
            values.append(value)
        }
        return values
    }
}

extension Value {
    /// Reads one field, such as `{"value": 5}`.
    package init(json: Data, zone: ZoneID) throws {
        try json.readingJSON { _ in }
        let wrapped = Data(#"{"fields":{"argument":"#.utf8) + json + Data("}}".utf8)
        guard let value = try wrapped.readingJSON({ try $0.fields(in: FieldContext(zone: zone)).first?.value }) else {
            throw ZoneLogError(.invalidArguments, "The argument is null, and there is no test for a missing field.")
        }
        self = value
    }
}

/// Reads `{"value": …, "type": …}`. Without a type, the value's shape decides.
struct WireField {
    /// Nil removes the field.
    let value: Value?

    init(from decoder: any Decoder, named key: String, in context: FieldContext) throws {
        if try decoder.singleValueContainer().decodeNil() {
            value = nil
            return
        }
        // Some clients leave out whatever is null.
        guard let field = try? decoder.object(),
            field.contains("value") || context.isLenient && field.allKeys.map(\.stringValue) == ["type"]
        else {
            throw decoder.error("must be an object with a \"value\", such as {\"value\": \"Milk\"}.")
        }
        guard try field.has("value") else {
            value = nil
            return
        }
        let bare = try field.superDecoder(forKey: "value")
        let type = try field.string("type")
        if try type?.hasPrefix("ENCRYPTED_") == true
            || field.contains("isEncrypted") && field.flag("isEncrypted") == true,
            try context.declaredType(key)?.isEncrypted != true
        {
            throw decoder.error("is marked as encrypted, and the schema does not declare it ENCRYPTED.")
        }
        guard let type else {
            func read(as kind: Value.Kind?) throws -> Value {
                try Self.list(from: bare, of: kind, in: context) ?? Self.single(from: bare, of: kind, in: context)
            }
            value = try context.declaredType(key).flatMap { try? read(as: $0.kind) } ?? read(as: nil)
            return
        }

        let isList = type.hasSuffix("LIST")
        var name = isList ? type.dropLast("_LIST".count) : type[...]
        for prefix in ["NUMBER_", "ENCRYPTED_"] where name.hasPrefix(prefix) { name = name.dropFirst(prefix.count) }
        let kind = Value.Kind.allCases.first { $0.wireName == name || ($0 == .asset && name == "ASSET") }
        guard kind != nil && (!isList || type.hasSuffix("_LIST")) || type == "LIST" || type == "UNKNOWN_LIST" else {
            let names = Value.Kind.allCases.map(\.wireName).joined(separator: ", ")
            throw field.error(at: "type", "is \(Names.quoted(type)). Use one of \(names), with _LIST for a list.")
        }
        value =
            isList
            ? try Self.list(from: bare, of: kind, in: context) : try Self.single(from: bare, of: kind, in: context)
        if value == nil { throw bare.error("must be an array, as its type is \(type).") }
    }

    /// Nil if the value is not an array.
    private static func list(from decoder: any Decoder, of kind: Value.Kind?, in context: FieldContext) throws -> Value?
    {
        guard var array = try? decoder.unkeyedContainer() else { return nil }
        var members: [Value] = []
        while !array.isAtEnd { members.append(try single(from: array.superDecoder(), of: kind, in: context)) }
        // In [1, 2.5] the whole number is a double too.
        if members.contains(where: { $0.kind == .double }) {
            members = members.map { $0.int64.flatMap(Double.init(exactly:)).map(Value.double) ?? $0 }
        }
        return .list(Value.List(members, of: kind))
    }

    private static func single(from decoder: any Decoder, of kind: Value.Kind?, in context: FieldContext) throws
        -> Value
    {
        let scalar = try decoder.singleValueContainer()
        switch kind {
        case .string:
            return .string(try scalar.decode(String.self))
        case .int64:
            guard let number = integer(in: scalar) ?? (try? scalar.decode(String.self)).flatMap({ Int64($0) }) else {
                throw decoder.error("must be a whole number that fits in 64 bits.")
            }
            return .int64(number)
        case .double:
            guard
                let number = (try? scalar.decode(Double.self)) ?? (try? scalar.decode(String.self)).flatMap(Double.init)
            else { throw decoder.error("must be a number that a double can hold.") }
            return .double(number)
        case .date:
            return .date(try date(from: decoder))
        case .bytes:
            let text = try scalar.decode(String.self)
            guard let data = Data(base64Encoded: text), !text.hasSuffix("===") else {
                throw decoder.error("must be base64.")
            }
            return .bytes(data)
        case .location:
            return .location(try location(from: decoder.object()))
        case .reference:
            return .reference(try reference(from: decoder.object(), in: context))
        case .asset:
            let object = try decoder.object()
            guard let checksum = UInt64(try object.decode(String.self, forKey: "fileChecksum"), radix: 16) else {
                throw object.error(at: "fileChecksum", "must be as it was returned.")
            }
            return .asset(
                Asset(
                    id: try object.string("receipt") ?? object.decode(String.self, forKey: "referenceChecksum"),
                    size: Int(try object.decode(Int64.self, forKey: "size")), checksum: checksum))
        case nil:
            return try inferred(from: decoder, in: context)
        }
    }

    private static func inferred(from decoder: any Decoder, in context: FieldContext) throws -> Value {
        let scalar = try decoder.singleValueContainer()
        do {
            return .string(try scalar.decode(String.self))
        } catch DecodingError.typeMismatch, DecodingError.valueNotFound {}
        if let number = integer(in: scalar) { return .int64(number) }
        if let number = try? scalar.decode(Double.self) { return .double(number) }
        if let object = try? decoder.object() {
            if object.contains("recordName") { return .reference(try reference(from: object, in: context)) }
            if object.contains("fileChecksum") { return try single(from: decoder, of: .asset, in: context) }
            if object.contains("latitude") || object.contains("longitude") {
                return .location(try location(from: object))
            }
        }
        throw decoder.error(
            "must be a string, a number that a double can hold, a location, a reference, or a flat list of one of those."
        )
    }

    private static func integer(in scalar: any SingleValueDecodingContainer) -> Int64? {
        guard let number = try? scalar.decode(Int64.self) else {
            return (try? scalar.decode(Bool.self)).map { $0 ? 1 : 0 }
        }
        // The decoder drops a fraction that a double cannot see.
        if number == 0 { return (try? scalar.decode(Double.self)) == nil ? nil : 0 }
        return number.magnitude < 1 << 52 || (try? scalar.decode(Decimal.self)) == Decimal(number) ? number : nil
    }

    /// Whole milliseconds since 1970, or ISO 8601, or `{"secondsSince2001": …}` for a date that those would round.
    static func date(from decoder: any Decoder) throws -> Date {
        let scalar = try decoder.singleValueContainer()
        if let milliseconds = try? scalar.decode(Int64.self) { return Date(wireMilliseconds: milliseconds) }
        if let text = try? scalar.decode(String.self), let instant = Instant(iso8601: text) { return instant.date }
        if let seconds = try? decoder.object().decode(Double.self, forKey: "secondsSince2001") {
            return Date(timeIntervalSinceReferenceDate: seconds)
        }
        throw decoder.error(
            "must be whole milliseconds since 1970, or an ISO 8601 time such as \"2024-03-01T09:00:00Z\".")
    }

    static func location(from object: JSONObject) throws -> Location {
        var place = Location(
            latitude: try object.decode(Double.self, forKey: "latitude"),
            longitude: try object.decode(Double.self, forKey: "longitude"))
        for (name, path) in Location.readings {
            place[keyPath: path] = try object.decodeIfPresent(Double.self, forKey: JSONKey(stringValue: name))
        }
        if try object.has("timestamp") { place.timestamp = try date(from: object.superDecoder(forKey: "timestamp")) }
        return place
    }

    static func reference(from object: JSONObject, in context: FieldContext) throws -> Reference {
        try object.requireZone(context.zone, because: "References stay in their zone.")
        try object.refuseMisspellings(of: "action", in: context)
        let name = try object.string("action") ?? Reference.Action.none.wireName
        guard let action = Reference.Action.wireNames.first(where: { $0.name == name })?.action else {
            throw object.error(at: "action", "is \(Names.quoted(name)). Use NONE, DELETE_SELF or VALIDATE.")
        }
        return Reference(to: Record.ID(try object.decode(String.self, forKey: "recordName")), action: action)
    }
}

extension Schema.FieldType {
    /// Nil for a `NUMBER`, which takes two.
    fileprivate var kind: Value.Kind? {
        Value.Kind.allCases.first { $0.wireName == scalar.rawValue || ($0, scalar) == (.asset, .asset) }
    }
}
