import Foundation
import ZoneLogBytes
import ZoneLogModel

/// A member's name, for JSON whose keys are spelt where they are read.
package struct JSONKey: CodingKey, ExpressibleByStringLiteral {
    package let stringValue: String
    package var intValue: Int? { nil }

    package init(stringValue: String) { self.stringValue = stringValue }
    package init(stringLiteral name: String) { stringValue = name }
    package init?(intValue: Int) { nil }
}

package typealias JSONObject = KeyedDecodingContainer<JSONKey>

extension Data {
    /// Parses a JSON object, and lends it to `read`.
    /// - Throws: `invalidArguments`, naming the place in the JSON.
    package func readingJSON<Output>(_ read: @escaping (JSONObject) throws -> Output) throws -> Output {
        try withView { try JSONSyntax.check($0) }
        do {
            return try JSONDecoder().decode(Reading<Output>.self, from: self, configuration: read).output
        } catch let error as DecodingError {
            throw ZoneLogError(error)
        }
    }
}

private struct Reading<Output>: DecodableWithConfiguration {
    let output: Output

    init(from decoder: any Decoder, configuration read: (JSONObject) throws -> Output) throws {
        output = try read(decoder.object())
    }
}

extension Decoder {
    func object() throws -> JSONObject {
        try container(keyedBy: JSONKey.self)
    }

    func error(_ problem: String) -> ZoneLogError {
        ZoneLogError(at: codingPath, problem)
    }
}

extension KeyedDecodingContainer<JSONKey> {
    /// Whether the member is there and not null.
    package func has(_ key: JSONKey) throws -> Bool {
        try contains(key) && !decodeNil(forKey: key)
    }

    package func object(_ key: JSONKey) throws -> JSONObject {
        try nestedContainer(keyedBy: JSONKey.self, forKey: key)
    }

    /// The members of an array of objects.
    package func objects(_ key: JSONKey) throws -> [JSONObject] {
        var array = try nestedUnkeyedContainer(forKey: key)
        var objects: [JSONObject] = []
        while !array.isAtEnd { objects.append(try array.nestedContainer(keyedBy: JSONKey.self)) }
        return objects
    }

    package func string(_ key: JSONKey) throws -> String? {
        try decodeIfPresent(String.self, forKey: key)
    }

    package func error(at key: JSONKey, _ problem: String) -> ZoneLogError {
        ZoneLogError(at: codingPath + [key], problem)
    }

    /// Unknown keys are ignored, but a misspelt one would silently drop what it holds.
    func refuseMisspellings(of known: String..., in context: FieldContext) throws {
        guard !context.isLenient else { return }
        for key in allKeys where !known.contains(key.stringValue) {
            guard let meant = Spelling.nearMiss(key.stringValue, among: known) else { continue }
            throw error(at: key, "is not a known key. Did you mean \(meant)?")
        }
    }

    package func strings(_ key: JSONKey) throws -> [String]? {
        try decodeIfPresent([String].self, forKey: key)
    }

    package func flag(_ key: JSONKey) throws -> Bool? {
        try decodeIfPresent(Bool.self, forKey: key)
    }

    /// From 0 up. It may come as a string.
    package func wholeNumber(_ key: JSONKey) throws -> Int? {
        guard try has(key) else { return nil }
        guard let number = (try? decode(Int.self, forKey: key)) ?? (try? string(key)).flatMap({ Int($0) }), number >= 0
        else { throw error(at: key, "must be a whole number, from 0 up.") }
        return number
    }

    package func token(_ key: JSONKey) throws -> ChangeToken? {
        try string(key).flatMap { $0.isEmpty ? nil : try ChangeToken($0) }
    }

    /// This object as a zone's ID.
    /// - Parameter defaultOwner: Stands for an owner that is left out.
    package func asZoneID(defaultOwner: String?) throws -> ZoneID {
        let owner = try string("ownerRecordName") ?? string("ownerName")
        return ZoneID(
            name: try decode(String.self, forKey: "zoneName"),
            owner: owner == nil || owner == "__defaultOwner__" ? defaultOwner : owner)
    }

    /// Checks the `zoneID` member, which may be absent or leave out the owner.
    func requireZone(_ zone: ZoneID, because rule: String) throws {
        guard try has("zoneID") else { return }
        let given = try object("zoneID").asZoneID(defaultOwner: zone.owner)
        // Clients name an owner for the public zone too.
        guard given == zone || (zone.owner == nil && given.isDefault) else {
            throw error(at: "zoneID", "names the zone \(given), not \(zone). \(rule)")
        }
    }
}

extension ZoneLogError {
    /// An error that starts with where in the JSON it is, such as `operations[2].record.recordType`.
    init(at path: [any CodingKey], _ problem: String) {
        let steps = path.map { key in
            key.intValue.map { "[\($0)]" } ?? "." + Names.escaped(String(key.stringValue.prefix(80)))
        }
        self.init(
            .invalidArguments, "\(path.isEmpty ? "The JSON" : String(steps.joined().drop { $0 == "." })) \(problem)")
    }

    package init(_ error: DecodingError) {
        switch error {
        case .keyNotFound(let key, let context):
            self.init(at: context.codingPath, "has no \"\(key.stringValue)\".")
        case .typeMismatch(let type, let context), .valueNotFound(let type, let context):
            self.init(at: context.codingPath, "must be \(Self.jsonName(of: type)).")
        case .dataCorrupted(let context):
            let detail = (context.underlyingError as NSError?)?.userInfo[NSDebugDescriptionErrorKey] as? String
            self.init(
                at: context.codingPath,
                "is not valid: \(Names.escaped(String((detail ?? context.debugDescription).prefix(200))))")
        @unknown default:
            self.init(at: [], "is not valid.")
        }
    }

    private static func jsonName(of type: Any.Type) -> String {
        if type == String.self { return "a string" }
        if type == Bool.self { return "true or false" }
        if type == Double.self || type == Int64.self { return "a number" }
        return String(describing: type).hasPrefix("Array") ? "an array" : "an object"
    }
}
