import Foundation

/// A model's properties as fields. Whatever has no kind of its own goes through JSON: as a string or a number if that is all
/// it is, as most enums are, and otherwise as the JSON's text.
extension Value {
    /// Nil for an optional that is empty.
    init?(field property: any Encodable) throws {
        guard let optional = property as? any OptionalProperty else {
            try self.init(encoding: property)
            return
        }
        guard let value = try optional.fieldValue() else { return nil }
        self = value
    }

    init(encoding property: any Encodable) throws {
        switch property {
        case let text as String: self = .string(text)
        case let flag as Bool where type(of: property) == Bool.self: self = .bool(flag)
        case let number as any BinaryInteger:
            guard let number = Int64(exactly: number) else {
                throw ModelMismatch(description: "It is past 64 bits with a sign.")
            }
            self = .int64(number)
        case let number as any BinaryFloatingPoint: self = .double(Double(number))
        case let amount as Decimal: self = .string(amount.description)
        case let date as Date: self = .date(date)
        case let data as Data: self = .bytes(data)
        case let place as Location: self = .location(place)
        case let link as Reference: self = .reference(link)
        case let id as Record.ID: self = .reference(to: id)
        case let asset as Asset: self = .asset(asset)
        case let list as any ListProperty where type(of: list).isFlat: self = .list(List(try list.members()))
        default:
            let encoder = JSONEncoder()
            encoder.outputFormatting = [.sortedKeys, .withoutEscapingSlashes]
            if let key = CodingUserInfoKey.isInModel { encoder.userInfo[key] = true }
            let (json, decoder) = (try encoder.encode(property), JSONDecoder())
            let isDouble = (property as? any RawRepresentable)?.rawValue is any BinaryFloatingPoint
            self =
                (try? .string(decoder.decode(String.self, from: json)))
                ?? (isDouble ? nil : try? .int64(decoder.decode(Int64.self, from: json)))
                ?? (try? .double(decoder.decode(Double.self, from: json)))
                ?? .string(String(decoding: json, as: UTF8.self))
        }
    }

    /// Nil if it does not fit.
    func decoded<Property: Decodable>(as type: Property.Type) -> Property? {
        let found: Any?
        switch type {
        case is String.Type: found = string
        case is Bool.Type: found = bool
        case let integer as any BinaryInteger.Type: found = int64.flatMap { integer.init(exactly: $0) }
        case let number as any BinaryFloatingPoint.Type:
            found = (double ?? int64.map(Double.init)).map { number.init($0) }
        case is Date.Type: found = date
        case is Data.Type: found = bytes
        case is Location.Type: found = location
        case is Reference.Type: found = reference
        case is Record.ID.Type: found = recordID
        case is Asset.Type: found = asset
        case let members as any ListProperty.Type where members.isFlat: found = list.flatMap { members.init(list: $0) }
        default:
            let spellings = [
                string.flatMap { try? JSONEncoder().encode($0) }, string.map { Data($0.utf8) },
                (int64?.description ?? double?.description).map { Data($0.utf8) },
            ]
            return spellings.lazy.compactMap { $0.flatMap { try? JSONDecoder().decode(type, from: $0) } }.first
        }
        return found.flatMap { $0 as? Property }
    }

    /// Whether it may be JSON text that has an array, which may stand for a set.
    var mayHaveJSONArray: Bool {
        list?.contains(where: \.mayHaveJSONArray) ?? string.map { $0.utf8.contains(UInt8(ascii: "[")) } ?? false
    }

    var recordID: Record.ID? { reference?.target ?? string.map { Record.ID($0) } }
}

/// An optional that a model's own coding passes whole, and not through `encodeIfPresent` or `decodeIfPresent`.
protocol OptionalProperty {
    func fieldValue() throws -> Value?
    /// Nil if it does not fit.
    init?(fieldValue: Value?)
}

extension Optional: OptionalProperty where Wrapped: Codable {
    func fieldValue() throws -> Value? { try map { try Value(encoding: $0) } }

    init?(fieldValue: Value?) {
        let wrapped = fieldValue?.decoded(as: Wrapped.self)
        if wrapped == nil && fieldValue != nil { return nil }
        self = wrapped
    }
}

private protocol ListProperty {
    /// A field's list cannot hold lists or gaps.
    static var isFlat: Bool { get }
    init?(list: Value.List)
    func members() throws -> [Value]
}

extension Array: ListProperty where Element: Codable {
    fileprivate static var isFlat: Bool {
        !(Element.self is any ListProperty.Type || Element.self is any ExpressibleByNilLiteral.Type)
    }

    fileprivate init?(list: Value.List) {
        self = list.compactMap { $0.decoded(as: Element.self) }
        guard count == list.count else { return nil }
    }

    fileprivate func members() throws -> [Value] { try map { try Value(encoding: $0) } }
}

extension Set: ListProperty where Element: Codable {
    fileprivate static var isFlat: Bool { [Element].isFlat }

    fileprivate init?(list: Value.List) {
        guard let members = [Element](list: list) else { return nil }
        self.init(members)
    }

    /// In a fixed order, so that an unchanged set is not saved again.
    fileprivate func members() throws -> [Value] { try Array(self).members().sorted { $0.encoded < $1.encoded } }
}
