// These cannot be called. They are here so that the compiler answers CloudKit's name with ZoneLog's.

extension Record {
    /// CloudKit's spelling of `init(type:name:parent:changeTag:)`.
    @available(*, unavailable, renamed: "init(type:)")
    public init(recordType: String) { fatalError() }

    /// CloudKit's spelling of `type`.
    @available(*, unavailable, renamed: "type")
    public var recordType: String { fatalError() }

    /// CloudKit's spelling of `id`.
    @available(*, unavailable, renamed: "id")
    public var recordID: ID { fatalError() }

    /// CloudKit's spelling of `changeTag`.
    @available(*, unavailable, renamed: "changeTag")
    public var recordChangeTag: String? { fatalError() }
}

extension Record.ID {
    /// CloudKit's spelling of `init(_:)`.
    @available(*, unavailable, renamed: "init(_:)")
    public init(recordName: String) { fatalError() }

    /// CloudKit's spelling of `name`.
    @available(*, unavailable, renamed: "name")
    public var recordName: String { fatalError() }
}
