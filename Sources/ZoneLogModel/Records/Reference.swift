/// A link to a record in the same zone.
public struct Reference: Hashable, Sendable, Codable {
    /// What ties the record that holds a reference to its target.
    public struct Action: Hashable, Sendable, Codable, CustomStringConvertible {
        /// As stored.
        let code: UInt8

        /// Nothing: the target need not exist, and may be deleted.
        public static let none: Action = Action(code: 0)
        /// The target owns the record, and deleting it deletes the record too.
        public static let deleteSelf: Action = Action(code: 1)
        /// The target must exist, and cannot be deleted while the record refers to it.
        public static let validate: Action = Action(code: 2)

        public var description: String { self == .deleteSelf ? "deleteSelf" : self == .validate ? "validate" : "none" }
    }

    /// It has to exist only if the action is `validate`.
    public var target: Record.ID {
        get { Record.ID(name) }
        set { name = newValue.name }
    }
    /// An ID is a word longer, which every `Value` would pay for.
    private var name: String
    /// Queries ignore it, and compare references by target.
    public var action: Action

    /// By default the target need not exist, and deleting it leaves the reference dangling.
    public init(to target: Record.ID, action: Action = .none) {
        (name, self.action) = (target.name, action)
    }

    public static func == (left: Reference, right: Reference) -> Bool {
        left.target == right.target && left.action == right.action
    }

    public func hash(into hasher: inout Hasher) {
        hasher.combine(target)
    }
}

extension Reference.Action {
    public init(from decoder: any Decoder) throws {
        let container = try decoder.container(keyedBy: CodingKeys.self)
        code = try container.decode(UInt8.self, forKey: .code)
        guard code <= Self.validate.code else {
            throw DecodingError.dataCorruptedError(
                forKey: .code, in: container, debugDescription: "No action has this code.")
        }
    }

    private enum CodingKeys: CodingKey { case code }
}
