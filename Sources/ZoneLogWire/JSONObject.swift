import Foundation
import ZoneLogBytes
import ZoneLogModel

/// An object of a document. A member that is null counts as absent, and of two with one key the first counts.
package struct JSONObject: Sendable {
    package let value: JSONValue

    init(value: JSONValue) {
        self.value = value
    }

    /// - Parameters:
    ///   - maximumValues: Keys included. Each takes memory, however few its bytes.
    ///   - origin: Where it starts in a file, for errors to have their lines.
    package init(parsing json: Data, maximumValues: Int = .max, origin: TextPosition? = nil, isPacked: Bool = false)
        throws
    {
        let document = try JSONDocument(json, maximumValues: maximumValues, origin: origin, isPacked: isPacked)
        self = try JSONValue(document: document, index: 0).object()
    }

    /// Null ones too.
    package var members: [(key: String, value: JSONValue)] {
        var (members, next): ([(String, JSONValue)], Int) = ([], value.index + 1)
        while next < value.node.end {
            let member = JSONValue(document: value.document, index: next + 1)
            members.append((value.document.text(next), member))
            next = member.successor
        }
        return members
    }

    /// Even if it is null.
    package func member(_ key: String) -> JSONValue? {
        value.document.member(key, of: value.index).map { JSONValue(document: value.document, index: $0) }
    }

    package subscript(key: String) -> JSONValue? { member(key).flatMap { $0.isNull ? nil : $0 } }

    package func has(_ key: String) -> Bool { self[key] != nil }

    package func required(_ key: String) throws -> JSONValue {
        guard let found = member(key) else { throw value.error("has no \"\(key)\".") }
        return found
    }

    package func object(_ key: String) throws -> JSONObject { try required(key).object() }
    package func objects(_ key: String) throws -> [JSONObject] { try required(key).array().map { try $0.object() } }
    package func requiredString(_ key: String) throws -> String { try required(key).string() }
    package func string(_ key: String) throws -> String? { try self[key]?.string() }
    package func strings(_ key: String) throws -> [String]? { try self[key]?.array().map { try $0.string() } }
    package func flag(_ key: String) throws -> Bool? { try self[key]?.flag() }

    /// From 0 up. It may come as a string.
    package func wholeNumber(_ key: String) throws -> Int? {
        try self[key].map { found in
            let number = found.asInteger.map(Int.init(clamping:)) ?? found.asString.flatMap { Int($0) }
            return try found.require(number.flatMap { $0 < 0 ? nil : $0 }, "a whole number, from 0 up")
        }
    }

    package func token(_ key: String) throws -> ChangeToken? {
        try string(key).flatMap { $0.isEmpty ? nil : try ChangeToken($0) }
    }

    package func error(at key: String, _ problem: String) -> ZoneLogError {
        value.error(at: key, problem)
    }

    /// Unknown keys are ignored, but a misspelt one would silently drop what it holds.
    func refuseMisspellings(of known: [String], in context: FieldContext) throws {
        for (key, member) in context.isLenient ? [] : members where !known.contains(key) {
            guard let meant = Spelling.nearMiss(key, among: known) else { continue }
            throw member.error("is not a known key. Did you mean \(meant)?")
        }
    }

    /// An optional member, which in a file may have stray spaces or another letter case, as C# writes keys.
    /// - Parameter fits: Whether a value can be the key's. If not, one in another case is the writer's own, unknown key.
    func inAnyCase(_ key: String, in context: FieldContext, if fits: (JSONValue) -> Bool) -> JSONValue? {
        guard !context.isLenient, member(key) == nil else { return self[key] }
        // Every field of an export comes through here, and seldom has a key as long as the one that it lacks.
        guard value.document.longestKey(of: value.index) >= key.utf8.count else { return nil }
        func letters(of text: String) -> some Sequence<UInt32> {
            text.unicodeScalars.lazy.filter { !$0.properties.isWhitespace }.map { $0.value | 0x20 }
        }
        let other = members.first { letters(of: $0.key).elementsEqual(letters(of: key)) }
        guard let other, !other.value.isNull else { return nil }
        if fits(other.value) { return other.value }
        context.ignore(other.key, key)
        return nil
    }

    /// This object as a zone's ID.
    /// - Parameter defaultOwner: Stands for an owner that is left out, or is given as the default one.
    package func asZoneID(defaultOwner: String?) throws -> ZoneID {
        let owner = try string("ownerRecordName") ?? string("ownerName")
        return ZoneID(
            name: try requiredString("zoneName"),
            owner: [nil, ZoneID.wireDefaultOwner, "__defaultOwner__"].contains(owner) ? defaultOwner : owner)
    }

    /// Checks the `zoneID` member, which may be absent or leave out the owner.
    func requireZone(_ zone: ZoneID, because rule: String) throws {
        guard let given = try self["zoneID"]?.object().asZoneID(defaultOwner: zone.owner) else { return }
        // Clients name an owner for the public zone too.
        guard given == zone || (zone.owner == nil && given.isDefault) else {
            throw error(at: "zoneID", "names the zone \(given), not \(zone). \(rule)")
        }
    }
}

extension ZoneID {
    fileprivate static var wireDefaultOwner: String { "_defaultOwner" }

    /// Clients need an owner for the public database's zone too.
    package var wireOwner: String { owner ?? Self.wireDefaultOwner }
}
