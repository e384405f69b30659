import ZoneLogBytes

/// Something that has to hold of every write of one record type, whoever makes it. Give rules to `Store.setRules`.
///
/// ```swift
/// try Rule(
///     name: "ownMessages", recordType: "Message", operations: [.update, .delete],
///     require: "$old.creatorUserRecordID == $user", message: "You can change only your own messages.")
/// ```
public struct Rule: Equatable, Sendable {
    /// What would happen to a record, whatever the request calls it.
    public struct Operation: Hashable, Sendable, CustomStringConvertible {
        package let index: Int

        /// A save of a record that the zone lacks.
        public static let create: Operation = Operation(index: 0)
        /// A save of one that it has.
        public static let update: Operation = Operation(index: 1)
        /// A deletion that was asked for, and not one that a cascade makes.
        public static let delete: Operation = Operation(index: 2)

        package static let all: [Operation] = [.create, .update, .delete]

        public var description: String { ["create", "update", "delete"][index] }
    }

    /// It comes back as a refusal's `rule`.
    public let name: String
    /// The type whose records it judges.
    public let recordType: String
    /// At least one.
    public let operations: Set<Operation>
    /// A predicate over `$new`, `$old`, `$parent`, `$user`, `$owner` and `$roles`.
    public let require: String
    /// What a refusal says. If nil, it names the rule and the record.
    public let message: String?
    package let condition: RuleCondition

    package static var maximumCount: Int { 1_000 }
    package static var maximumMessageBytes: Int { 1_000 }

    /// - Throws: `invalidArguments`, naming the rule, and the column of a mistake in `require`.
    public init(name: String, recordType: String, operations: Set<Operation>, require: String, message: String? = nil)
        throws
    {
        (self.name, self.recordType, self.operations) = (name, recordType, operations)
        (self.require, self.message) = (require, message)
        try Names.validate(name, as: "rule's name")
        do throws(ZoneLogError) {
            try Names.validateIdentifier(recordType, as: "record type")
            if let message { try Names.validate(message, as: "message", maximumBytes: Self.maximumMessageBytes) }
            guard !operations.isEmpty else { throw .query("It has no operations. List create, update or delete.") }
            condition = try PredicateParser.parse(rule: require, for: operations)
        } catch var error {
            error.message = "The rule \(Names.quoted(name)) has a mistake. \(error.message)"
            throw error
        }
    }

    public static func == (left: Rule, right: Rule) -> Bool {
        [left].encoded == [right].encoded
    }

    package func refusal(to verb: String, _ id: Record.ID) -> ZoneLogError {
        let reason = message ?? "The rule \(Names.quoted(name)) does not let you \(verb) the record \(id)."
        var error = ZoneLogError(.permissionFailure, reason, recordID: id)
        error.rule = name
        return error
    }
}

extension [Rule] {
    /// Throws unless they can be a store's rules together.
    package func validate() throws(ZoneLogError) {
        guard count <= Rule.maximumCount, encoded.count <= 1 << 20 else {
            throw ZoneLogError(
                .limitExceeded, "A store can have \(Rule.maximumCount) rules, of 1 MiB in all. Join some.")
        }
        var names: Set<String> = []
        for rule in self where !names.insert(rule.name).inserted {
            throw ZoneLogError(.invalidArguments, "Two rules are called \(Names.quoted(rule.name)). Rename one.")
        }
    }

    package var encoded: ByteString {
        var writer = ByteString()
        for rule in self {
            for text in [rule.name, rule.recordType, rule.require, rule.message] { writer.string(text) }
            writer.byte(rule.operations.reduce(0) { $0 | 1 << $1.index })
        }
        return writer
    }

    /// Reads to the end.
    package init(from reader: inout ByteReader) throws(MalformedBytes) {
        self = []
        while !reader.isAtEnd {
            let (name, type, require) = (try reader.string(), try reader.string(), try reader.string())
            let (message, bits) = (try reader.optionalString(), try reader.byte())
            let operations = Set(Rule.Operation.all.filter { bits & 1 << $0.index != 0 })
            guard
                let rule = try? Rule(
                    name: name, recordType: type, operations: operations, require: require, message: message)
            else { throw MalformedBytes() }
            append(rule)
        }
    }
}
