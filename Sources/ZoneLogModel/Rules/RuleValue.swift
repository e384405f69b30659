import ZoneLogBytes

/// One side of a rule's comparison. Unlike in a query, equality is exact, and every kind of value has it.
enum RuleValue: Equatable {
    enum Atom: Hashable {
        /// A double that is whole is one of these too, so that equal numbers have one form.
        case integer(Int64)
        case fraction(Double)
        case date(Double)
        /// A string, a user's name or a reference's target.
        case text(ByteView)
        /// Bytes, a location or an asset, as it is stored.
        case opaque(type: UInt8, ByteView)
    }

    struct List: Equatable {
        let members: [Atom]
        private let index: Set<Atom>?

        /// - Parameter isIndexed: For one that will be searched many times.
        init(_ members: [Atom], isIndexed: Bool = false) {
            (self.members, index) = (members, isIndexed ? Set(members) : nil)
        }

        var indexed: List { index == nil ? List(members, isIndexed: true) : self }

        func contains(_ atom: Atom) -> Bool { index?.contains(atom) ?? members.contains(atom) }

        static func == (left: List, right: List) -> Bool { left.members == right.members }
    }

    case absent
    case single(Atom)
    case list(List)

    init(_ field: EncodedFields.Field) throws {
        guard field.type & Value.listFlag != 0 else {
            self = .single(try Atom(type: field.type, payload: field.payload))
            return
        }
        var (payloads, members): (ByteReader, [Atom]) = (ByteReader(field.payload), [])
        while !payloads.isAtEnd {
            members.append(try Atom(type: field.type & ~Value.listFlag, payload: payloads.counted()))
        }
        self = .list(List(members))
    }

    /// A single value is its own one member.
    var members: [Atom] {
        switch self {
        case .absent: []
        case .single(let atom): [atom]
        case .list(let list): list.members
        }
    }

    var indexed: RuleValue { if case .list(let list) = self { .list(list.indexed) } else { self } }

    /// Text's Unicode scalars, the size of bytes or an asset, or a list's members.
    var length: Int? {
        switch self {
        case .single(.text(let text)): text.buffer.reduce(0) { $0 &+ ($1 & 0xC0 == 0x80 ? 0 : 1) }
        case .single(.opaque(Value.Kind.bytes.code, let bytes)): bytes.count
        case .single(.opaque(let type, let payload)): try? Value(type: type, payload: payload).asset?.size
        case .list(let list): list.members.count
        case .single, .absent: nil
        }
    }

    func mappingText(_ transform: (ByteView) -> ByteView) -> RuleValue {
        let mapped: [Atom] = members.map { if case .text(let text) = $0 { .text(transform(text)) } else { $0 } }
        if case .list = self { return .list(List(mapped)) }
        return mapped.first.map(RuleValue.single) ?? .absent
    }
}

extension RuleValue.Atom {
    init(_ number: Double) {
        self = Int64(exactly: number).map(Self.integer) ?? .fraction(number)
    }

    fileprivate init(type: UInt8, payload: ByteView) throws {
        switch try Scalar(type: type, payload: payload) {
        case .integer(let number): self = .integer(number)
        case .double(let number): self.init(number)
        case .date(let date): self = .date(date.timeIntervalSinceReferenceDate)
        case .string(let text), .reference(let text): self = .text(text)
        case .place, .opaque: self = .opaque(type: type, payload)
        }
    }

    /// False for values of different kinds, and for those that have no order.
    func precedes(_ other: Self, orEquals: Bool) -> Bool {
        switch (self, other) {
        case (.integer(let left), .integer(let right)): orEquals ? left <= right : left < right
        case (.fraction(let left), .fraction(let right)), (.date(let left), .date(let right)):
            orEquals ? left <= right : left < right
        case (.integer(let left), .fraction(let right)): Scalar.integer(left).key < Scalar.double(right).key
        case (.fraction(let left), .integer(let right)): Scalar.double(left).key < Scalar.integer(right).key
        case (.text(let left), .text(let right)): orEquals ? !right.precedes(left) : left.precedes(right)
        default: false
        }
    }
}
