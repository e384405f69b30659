import Foundation

/// One record type, a filter and an order. It can run against any zone, at now or at a past point.
public struct Query: Hashable, Sendable {
    public let recordType: String
    public let filter: Filter
    /// Applied in turn. A record that lacks a key comes last, and record names break ties.
    public let sortKeys: [SortKey]

    public init(_ recordType: String, where filter: Filter = .all, sortedBy sortKeys: [SortKey] = []) {
        self.recordType = recordType
        self.filter = filter
        self.sortKeys = sortKeys
    }
}

/// One key of a query's order.
public struct SortKey: Hashable, Sendable {
    package let key: QueryKey
    package let isDescending: Bool
    package var origin: Location?

    public static func ascending(_ key: QueryKey) -> SortKey { SortKey(key: key, isDescending: false) }
    public static func descending(_ key: QueryKey) -> SortKey { SortKey(key: key, isDescending: true) }

    /// Nearest first.
    public static func distance(_ key: QueryKey, from origin: Location) -> SortKey {
        SortKey(key: key, isDescending: false, origin: origin)
    }
}

/// A field's key, or a system key.
public struct QueryKey: Hashable, Sendable, ExpressibleByStringLiteral, CustomStringConvertible {
    package enum System: String, CaseIterable, Sendable {
        case creationDate, modificationDate, recordID, creatorUserRecordID, lastModifiedUserRecordID, parent

        /// What a schema calls it.
        package var schemaName: String {
            switch self {
            case .creationDate: "___createTime"
            case .modificationDate: "___modTime"
            case .recordID: "___recordID"
            case .creatorUserRecordID: "___createdBy"
            case .lastModifiedUserRecordID: "___modifiedBy"
            case .parent: "___parent"
            }
        }
    }

    public let description: String
    package let system: System?

    private static let systemKeys: [String: System] = Dictionary(
        uniqueKeysWithValues: System.allCases.flatMap { [($0.rawValue, $0), ($0.schemaName, $0)] })

    /// A system key's name means that key, and not a field that has the same name.
    public init(_ name: String) {
        system = Self.systemKeys[name]
        description = system?.rawValue ?? name
    }

    public init(stringLiteral name: String) {
        self.init(name)
    }

    public static let creationDate: QueryKey = "creationDate"
    public static let modificationDate: QueryKey = "modificationDate"
    public static let recordID: QueryKey = "recordID"
    public static let creatorUserRecordID: QueryKey = "creatorUserRecordID"
    public static let lastModifiedUserRecordID: QueryKey = "lastModifiedUserRecordID"
    public static let parent: QueryKey = "parent"

    package var schemaName: String { system?.schemaName ?? description }
}

/// Something that a filter can compare a field with.
public protocol FilterArgument {
    var filterValue: Value { get }
}

extension Value: FilterArgument { public var filterValue: Value { self } }
extension String: FilterArgument { public var filterValue: Value { .string(self) } }
extension Int: FilterArgument { public var filterValue: Value { .int64(Int64(self)) } }
extension Int64: FilterArgument { public var filterValue: Value { .int64(self) } }
extension Bool: FilterArgument { public var filterValue: Value { .int64(self ? 1 : 0) } }
extension Double: FilterArgument { public var filterValue: Value { .double(self) } }
extension Date: FilterArgument { public var filterValue: Value { .date(self) } }
extension Location: FilterArgument { public var filterValue: Value { .location(self) } }
extension Reference: FilterArgument { public var filterValue: Value { .reference(self) } }
extension Record.ID: FilterArgument { public var filterValue: Value { .reference(to: self) } }
extension Record: FilterArgument { public var filterValue: Value { .reference(to: id) } }

extension Array: FilterArgument where Element: FilterArgument {
    public var filterValue: Value { .list(Value.List(map(\.filterValue))) }
}
