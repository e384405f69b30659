import ZoneLogBytes

/// A change to a field as the server has it, so that two devices can make it at once and lose neither.
///
/// ```swift
/// try await zone.update("message", .increment("likes"), .add(["ann"], to: "likedBy"))
/// ```
public struct FieldOperation: Hashable, Sendable {
    /// Later versions may add kinds.
    @nonexhaustive public enum Kind: String, CaseIterable, Sendable {
        case increment, add, remove
    }

    /// The field that it changes.
    public let key: String
    /// What it does to the field.
    public let kind: Kind
    /// A number to increment by, and otherwise a list.
    public let operand: Value

    /// For the far end of a transport. The static functions are easier to read.
    public init(_ kind: Kind, _ key: String, _ operand: Value) {
        (self.kind, self.key, self.operand) = (kind, key, operand)
    }

    /// Adds to an integer or a double. An absent field counts as 0, and an overflow is refused.
    public static func increment(_ key: String, by amount: Int = 1) -> FieldOperation {
        FieldOperation(.increment, key, .int64(Int64(amount)))
    }

    /// Adds to a double.
    public static func increment(_ key: String, by amount: Double) -> FieldOperation {
        FieldOperation(.increment, key, .double(amount))
    }

    /// Appends, once each, the values that a list lacks. Strings are the same only if their bytes are, and references if
    /// their targets are.
    public static func add(_ values: [Value], to key: String) -> FieldOperation {
        FieldOperation(.add, key, .list(Value.List(values)))
    }

    /// Takes every occurrence of the values out of a list, comparing as `add` does.
    public static func remove(_ values: [Value], from key: String) -> FieldOperation {
        FieldOperation(.remove, key, .list(Value.List(values)))
    }
}

extension FieldOperation {
    /// - Parameter isDeclaredDouble: Whether the schema says that the field holds doubles, which an absent one cannot.
    /// - Returns: Nil if the field stays absent.
    package func result(on current: Value?, isDeclaredDouble: Bool, of id: Record.ID) throws(ZoneLogError) -> Value? {
        func refusal(_ finding: String) -> ZoneLogError {
            ZoneLogError(.invalidArguments, "The field \(key) of \(id) \(finding)", recordID: id).at(.field(key))
        }
        // Nobody writes 1.0 for one more.
        let holdsDoubles = (current?.kind ?? current?.list?.kind).map { $0 == .double } ?? isDeclaredDouble
        let given = (operand.list.map(Array.init) ?? [operand]).map { value in
            holdsDoubles ? value.int64.map { .double(Double($0)) } ?? value : value
        }
        guard kind == .increment else {
            guard let list = current.map(\.list) ?? Value.List([]) else {
                throw refusal("is not a list, so values cannot be added to it or removed from it.")
            }
            guard list.kind == nil || given.allSatisfy({ $0.kind == list.kind }) else {
                throw refusal("is a list of another type than these values.")
            }
            var known = Set((kind == .add ? Array(list) : given).map(\.identity))
            let members =
                kind == .add
                ? list + given.filter { known.insert($0.identity).inserted }
                : list.filter { !known.contains($0.identity) }
            return current == nil && members.isEmpty ? nil : .list(Value.List(members, of: list.kind))
        }
        switch (current, given.first) {
        case (nil, let amount):
            return amount
        case (.int64(let number), .int64(let amount)):
            guard case (let sum, false) = number.addingReportingOverflow(amount) else {
                throw refusal("would overflow.")
            }
            return .int64(sum)
        case (.double(let number), .double(let amount)):
            guard (number + amount).isFinite else { throw refusal("would overflow.") }
            return .double(number + amount)
        case (.int64, _):
            throw refusal("is an integer, so it takes only a whole increment.")
        default:
            throw refusal("is not a number, so it cannot be incremented.")
        }
    }

    /// One operation with the effect of this and then another on the same field. Nil if there is none.
    package func followed(by later: FieldOperation) -> FieldOperation? {
        guard kind == later.kind else { return nil }
        guard kind == .increment else {
            let both = Value.list(Value.List(Array(operand.list ?? []) + (later.operand.list ?? [])))
            return both.flaw == nil ? FieldOperation(kind, key, both) : nil
        }
        let (first, second) = operand.kind == .double ? (self, later) : (later, self)
        return (try? second.result(on: first.operand, isDeclaredDouble: false, of: "")).map {
            FieldOperation(kind, key, $0)
        }
    }

    package init(from reader: inout ByteReader) throws {
        guard let kind = Kind(rawValue: try reader.string()) else { throw MalformedBytes() }
        try self.init(kind, reader.string(), Value(type: reader.byte(), payload: reader.counted()))
    }

    /// Receipts store a hash of this, so it is part of the storage format.
    package func encode(into writer: inout ByteString) {
        writer.string(kind.rawValue)
        EncodedFields.encode(operand, for: key, into: &writer)
    }
}

extension Value {
    /// What makes two members of a list the same.
    fileprivate var identity: Value {
        reference.map { .reference(to: $0.target) } ?? (double == 0 ? 0.0 : self)
    }
}
