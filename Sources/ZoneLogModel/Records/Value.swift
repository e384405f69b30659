import Foundation
import ZoneLogBytes

/// The contents of a field. It comes back exactly as it was saved, and `==` is that exact too.
@nonexhaustive public enum Value: Sendable {
    /// Comes back byte for byte, with no Unicode normalisation.
    case string(String)
    /// Holds Booleans too, as 1 or 0.
    case int64(Int64)
    /// Must be finite.
    case double(Double)
    /// Must be in the years 1 to 9999, or `Date.distantPast`.
    case date(Date)
    /// Kept in the record, so it counts towards `Limits.recordBytes`. It cannot be queried.
    case bytes(Data)
    /// Queries can test and sort it only by distance.
    indirect case location(Location)
    /// Its target is in the same zone.
    case reference(Reference)
    /// Its bytes are kept outside the record, and do not count towards `Limits.recordBytes`.
    indirect case asset(Asset)
    /// Must be flat, and of one kind.
    case list(List)

    /// The type of a single value, or of a list's members.
    @nonexhaustive public enum Kind: Hashable, Sendable {
        case string, int64, double, date, bytes, location, reference, asset

        package static let allCases: [Kind] = [.string, .int64, .double, .date, .bytes, .location, .reference, .asset]
    }

    /// Single values of one kind.
    public struct List: Hashable, Sendable, RandomAccessCollection, ExpressibleByArrayLiteral {
        private let members: [Value]
        /// Nil only for an empty list that was given no kind.
        public let kind: Kind?

        /// - Parameter kind: Needed only to give an empty list a kind.
        public init(_ members: [Value], of kind: Kind? = nil) {
            self.members = members
            self.kind = kind ?? members.first?.kind
        }

        public init(arrayLiteral members: Value...) {
            self.init(members)
        }

        public var startIndex: Int { 0 }
        public var endIndex: Int { members.count }
        public subscript(index: Int) -> Value { members[index] }
    }

    /// Short for `.reference(Reference(to:action:))`.
    public static func reference(to target: Record.ID, action: Reference.Action = .none) -> Value {
        .reference(Reference(to: target, action: action))
    }

    /// Short for `.int64(1)` or `.int64(0)`, which is how a Boolean is stored.
    public static func bool(_ value: Bool) -> Value {
        Value(booleanLiteral: value)
    }

    /// The kind of a single value; nil for a list.
    package var kind: Kind? {
        switch self {
        case .string: .string
        case .int64: .int64
        case .double: .double
        case .date: .date
        case .bytes: .bytes
        case .location: .location
        case .reference: .reference
        case .asset: .asset
        case .list: nil
        }
    }
}

extension Value {
    /// The contents if this is a string, and otherwise nil. The other cases have the same kind of accessor.
    @inlinable public var string: String? { if case .string(let value) = self { value } else { nil } }
    /// Nil for any other case, even a double that is whole. A Boolean reads as 1 or 0.
    @inlinable public var int64: Int64? { if case .int64(let value) = self { value } else { nil } }
    /// True for the integer 1 and false for 0, as a Boolean is stored. Nil for any other integer or case.
    @inlinable public var bool: Bool? { int64 == 1 ? true : int64 == 0 ? false : nil }
    /// Nil for any other case: an integer is not converted.
    @inlinable public var double: Double? { if case .double(let value) = self { value } else { nil } }
    /// Nil for any other case: a number or a string is not converted.
    @inlinable public var date: Date? { if case .date(let value) = self { value } else { nil } }
    /// Nil for any other case. For an asset's contents, use `Zone.bytes(of:)`.
    public var bytes: Data? { if case .bytes(let value) = self { value } else { nil } }
    /// Nil for any other case, a list of locations included.
    public var location: Location? { if case .location(let value) = self { value } else { nil } }
    /// Nil for any other case, a list of references included.
    public var reference: Reference? { if case .reference(let value) = self { value } else { nil } }
    /// Nil for any other case. `assets` looks inside a list too.
    public var asset: Asset? { if case .asset(let value) = self { value } else { nil } }
    /// Nil for a single value, which is not taken as a list of one.
    public var list: List? { if case .list(let value) = self { value } else { nil } }
}

extension Value: Hashable {
    public static func == (left: Value, right: Value) -> Bool {
        left.encoded == right.encoded
    }

    public func hash(into hasher: inout Hasher) {
        hasher.combine(encoded)
    }
}

extension Value: ExpressibleByStringInterpolation, ExpressibleByIntegerLiteral, ExpressibleByFloatLiteral,
    ExpressibleByBooleanLiteral, ExpressibleByArrayLiteral
{
    public init(stringLiteral value: String) { self = .string(value) }
    public init(integerLiteral value: Int64) { self = .int64(value) }
    public init(floatLiteral value: Double) { self = .double(value) }
    /// Stored as 1 or 0, as in CloudKit.
    public init(booleanLiteral value: Bool) { self = .int64(value ? 1 : 0) }
    public init(arrayLiteral members: Value...) { self = .list(List(members)) }
}

extension Value: CustomStringConvertible {
    /// A short form for people. Long text and long lists are cut.
    public var description: String {
        switch self {
        case .string(let text): Names.quoted(text)
        case .int64(let number): String(number)
        case .double(let number): String(number)
        // `Date.description` traps on a NaN.
        case .date(let date): Instant(date)?.description ?? "\(date.timeIntervalSince1970) s from 1970"
        case .asset(let asset): asset.description
        case .bytes(let data): "<\(data.count) bytes>"
        case .location(let place): "(\(place.latitude), \(place.longitude))"
        case .reference(let link): "→ \(link.target)\(link.action == .none ? "" : " (\(link.action))")"
        case .list(let list):
            "[\(list.prefix(10).map(\.description).joined(separator: ", "))"
                + (list.count > 10 ? ", … \(list.count - 10) more]" : "]")
        }
    }
}

extension Value {
    /// Why this value cannot be stored, as the end of a sentence about its field.
    package var flaw: String? {
        switch self {
        case .string, .int64, .bytes:
            return nil
        case .double(let number):
            return number.isFinite ? nil : "is \(number). Doubles must be finite."
        case .date(let date):
            return date.isStorable ? nil : "is a date outside the years 1 to 9999."
        case .asset(let asset):
            return asset.flaw
        case .location(let place):
            return place.flaw
        case .reference(let link):
            let isNamed = (1...Names.maximumBytes).contains(link.target.name.utf8.count)
            return isNamed ? nil : "refers to \(link.target). A record's name has 1 to 255 bytes of UTF-8."
        case .list(let list):
            if list.contains(where: { $0.kind == nil }) { return "is a list inside a list. Lists must be flat." }
            if list.contains(where: { $0.kind != list.kind }) { return "is a list of mixed types. Use one type." }
            return list.lazy.compactMap(\.flaw).first
        }
    }
}

extension Date {
    /// `distantPast` falls two days before the year 1 as ISO 8601 counts, and apps do store it.
    package var isStorable: Bool { Instant(self) != nil || (self >= .distantPast && self < .distantFuture) }
}
