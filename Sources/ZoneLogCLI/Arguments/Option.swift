struct Option: Sendable {
    /// With its two dashes.
    let name: String
    /// The placeholder for its value, or nil for a flag.
    let value: String?
    let help: String
    let repeats: Bool

    init(_ name: String, _ value: String? = nil, help: String, repeats: Bool = false) {
        self.repeats = repeats
        self.name = name
        self.value = value
        self.help = help
    }
}

extension Option {
    static let user: Option = Option("--user", "NAME", help: "Act as this user (default: local)")
    static let database: Option = Option("--database", "KIND", help: "private (the default), public or shared")
    static let owner: Option = Option("--owner", "NAME", help: "Whose zone it is, in the shared database")
    static let device: Option = Option("--device", "NAME", help: "Record this device with each change")
    static let maximumSize: Option = Option(
        "--maximum-size", "BYTES", help: "Let the store grow to this, such as 500M or 2T (default: 256G)")
    static let json: Option = Option("--json", help: "Print JSON Lines")
    static let keys: Option = Option("--keys", "a,b", help: "Return only these fields")
    static let types: Option = Option("--types", "A,B", help: "Return only records of these types")
    static let pageSize: Option = Option("--page-size", "N", help: "Read this many at a time (default: 200)")
    static let limit: Option = Option("--limit", "N", help: "Stop after this many")

    static let at: Option = Option("--at", "POINT", help: "As of this point (default: now)")
    static let sincePoint: Option = Option("--since", "POINT", help: "Start after this point")
    static let until: Option = Option("--until", "POINT", help: "Stop at this point")
    static let byUser: Option = Option("--by-user", "NAME", help: "Only what this user did")
    static let byDevice: Option = Option("--by-device", "NAME", help: "Only what came from a device of this name")

    static let argument: Option = Option(
        "--arg", "JSON", help: #"The next placeholder's value, such as {"value": "2024-03-01", "type": "TIMESTAMP"}"#,
        repeats: true)

    /// What every command that opens a database takes.
    static let common: [Option] = [.json, .user, .database, .owner, .maximumSize]
    static let paging: [Option] = [.pageSize, .limit]
}
