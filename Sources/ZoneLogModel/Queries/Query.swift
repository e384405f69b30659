/// One record type, a filter and an order. It can run against any zone, at now or at a past point.
public struct Query: Hashable, Sendable {
    /// Matched exactly, case included. `Users` cannot be queried.
    public let recordType: String
    /// Checked against the schema each time the query runs.
    public let filter: Filter
    /// Applied in turn. A record that lacks a key comes last, and record names break ties.
    public let sortKeys: [SortKey]

    /// Checks nothing yet. With no sort keys, records come in order of name.
    public init(_ recordType: String, where filter: Filter = .everything, sortedBy sortKeys: [SortKey] = []) {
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

    /// Smallest first, with strings ignoring case. Lists, locations, bytes and assets are refused.
    public static func ascending(_ key: QueryKey) -> SortKey { SortKey(key: key, isDescending: false) }
    /// Largest first. A record that lacks the key still comes last.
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

    /// The time of `Record.created`. In `==` and ranges, a whole millisecond stands for every time that rounds to it.
    public static let creationDate: QueryKey = "creationDate"
    /// The time of `Record.modified`. It compares as `creationDate` does.
    public static let modificationDate: QueryKey = "modificationDate"
    /// Takes an ID, or a name as a string. An equality on it is a lookup by name, with no scan.
    public static let recordID: QueryKey = "recordID"
    /// The user of `Record.created`. Give their name as a string or an ID.
    public static let creatorUserRecordID: QueryKey = "creatorUserRecordID"
    /// The user of `Record.modified`. Give their name as a string or an ID.
    public static let lastModifiedUserRecordID: QueryKey = "lastModifiedUserRecordID"
    /// Takes an ID, or a name as a string. A production schema need not declare it.
    public static let parent: QueryKey = "parent"

    package var schemaName: String { system?.schemaName ?? description }
}
