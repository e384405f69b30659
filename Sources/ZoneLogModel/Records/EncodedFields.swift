import ZoneLogBytes

/// Steps through encoded fields: for each, in order of key bytes, a counted key and then a value.
package struct EncodedFields {
    package struct Field {
        package let key: ByteView
        package let type: UInt8
        let payload: ByteView
        /// All of the above.
        fileprivate let encoded: ByteView

        /// Only a list of edits holds these; a stored record never does.
        package var isRemoval: Bool { type == 0 }

        /// The UTF-8 of a string, without decoding it.
        package var text: ByteView? { type == Value.Kind.string.code ? payload : nil }

        fileprivate var holdsReferences: Bool { type & ~Value.listFlag == Value.Kind.reference.code }
        /// Of a reference.
        package var action: Reference.Action { Reference.Action(code: (try? payload.integer(at: 0)) ?? 0) }

        package func hasSameValue(as other: Field) -> Bool {
            type == other.type && payload.equals(other.payload)
        }

        @inline(__always) package func value() throws(MalformedBytes) -> Value {
            guard type == Value.Kind.int64.code else { return try Value(type: type, payload: payload) }
            var reader = ByteReader(payload)
            return .int64(try reader.signedVarint())
        }

        /// For a field that `nextWithReferences` found.
        package func forEachReference(_ body: (_ target: ByteView, Reference.Action) -> Void) throws(MalformedBytes) {
            var members = ByteReader(payload)
            while !members.isAtEnd {
                var member = ByteReader(
                    try type & Value.listFlag == 0 ? members.bytes(payload.count) : members.counted())
                let action = Reference.Action(code: try member.byte())
                body(member.rest, action)
            }
        }
    }

    private var reader: ByteReader

    package init(_ bytes: ByteView) {
        reader = ByteReader(bytes)
    }

    @inline(__always) package mutating func next() throws(MalformedBytes) -> Field? {
        if reader.isAtEnd { return nil }
        let start = reader.rest
        let (key, type, payload) = (try reader.counted(), try reader.byte(), try reader.counted())
        return Field(
            key: key, type: type, payload: payload,
            encoded: ByteView(start: start.start, count: start.count &- reader.rest.count))
    }

    @inline(__always) static func value(for key: ByteView, in bytes: ByteView) throws(MalformedBytes) -> Value? {
        var fields = EncodedFields(bytes)
        while let field = try fields.next() {
            if field.key.equals(key) { return try field.value() }
        }
        return nil
    }

    package mutating func nextWithReferences() throws(MalformedBytes) -> Field? {
        while let field = try next() {
            if field.holdsReferences { return field }
        }
        return nil
    }

    /// Encodes a record's edits, which are in order of key bytes. Nil removes a field.
    package static func encode(sorted edits: [(key: String, value: Value?)]) -> ByteString {
        var writer = ByteString(capacity: 256)
        for (key, value) in edits { encode(value, for: key, into: &writer) }
        return writer
    }

    /// As `encode(sorted:)`, once every key and value has been found fit to store.
    package static func encode(checking edits: [(key: String, value: Value?)], of id: Record.ID) throws(ZoneLogError)
        -> ByteString
    {
        for (key, value) in edits { try check(value, for: key, of: id) }
        return encode(sorted: edits)
    }

    /// Reads edits that come from outside, which have to be exactly as `encode(sorted:)` would write them.
    /// - Parameter valuesLeft: Counts down the fields and their members. It stops, and returns nil, below zero.
    package static func decode(untrusted bytes: ByteView, valuesLeft: inout Int) throws(MalformedBytes) -> [(
        key: String, value: Value?
    )]? {
        var (fields, edits, lastKey): (EncodedFields, [(key: String, value: Value?)], ByteView?) = (
            EncodedFields(bytes), [], nil
        )
        while let field = try fields.next() {
            var members = ByteReader(field.type & Value.listFlag == 0 ? .empty : field.payload)
            valuesLeft -= 1
            while valuesLeft >= 0 && !members.isAtEnd { (_, valuesLeft) = (try members.counted(), valuesLeft - 1) }
            guard valuesLeft >= 0 else { return nil }
            var isSound = lastKey?.precedes(field.key) ?? true
            if field.holdsReferences {
                try field.forEachReference { isSound = isSound && $1.code <= Reference.Action.validate.code }
            }
            guard isSound else { throw MalformedBytes() }
            edits.append((field.key.string, field.isRemoval ? nil : try field.value()))
            lastKey = field.key
        }
        guard encode(sorted: edits).withView(bytes.equals) else { throw MalformedBytes() }
        return edits
    }

    package static func check(_ value: Value?, for key: String, of id: Record.ID) throws(ZoneLogError) {
        try Names.validateIdentifier(key, as: "field key")
        if let flaw = value?.flaw { throw ZoneLogError(.invalidArguments, "The field \(key) of \(id) \(flaw)") }
    }

    package static func encode(_ value: Value?, for key: String, into writer: inout ByteString) {
        writer.string(key)
        if let value { value.encode(into: &writer) } else { writer.fixed(UInt16(0)) }
    }

    /// Adds the fields of `base` with `edits` applied.
    package static func merge(
        _ base: ByteView, with edits: ByteView, keepingRemovals: Bool = false, into writer: inout ByteString
    )
        throws(MalformedBytes)
    {
        var (olds, news) = (EncodedFields(base), EncodedFields(edits))
        var old = try olds.next()
        while let new = try news.next() {
            while let kept = old, !new.key.precedes(kept.key) {
                if !kept.key.equals(new.key) { writer.append(kept.encoded) }
                old = try olds.next()
            }
            if keepingRemovals || !new.isRemoval { writer.append(new.encoded) }
        }
        writer.append(old?.encoded ?? .empty)
        writer.append(olds.reader.rest)
    }

    /// The keys whose values differ between two versions, in order.
    package static func changedKeys(from old: ByteView, to new: ByteView) throws(MalformedBytes) -> [String] {
        var (olds, news, keys): (EncodedFields, EncodedFields, [String]) = (EncodedFields(old), EncodedFields(new), [])
        var (before, after) = (try olds.next(), try news.next())
        while let key = [before?.key, after?.key].compactMap(\.self).min(by: { $0.precedes($1) }) {
            let (one, other) = (before?.key == key ? before : nil, after?.key == key ? after : nil)
            if one?.encoded != other?.encoded { keys.append(key.string) }
            if one != nil { before = try olds.next() }
            if other != nil { after = try news.next() }
        }
        return keys
    }
}

/// The keys that a caller wants of each record.
package struct KeySelection: Sendable {
    /// In order of their bytes, as fields are.
    private let keys: [ByteSlice]

    package init(_ desiredKeys: [String]) {
        keys = desiredKeys.sorted { $0.bytesPrecede($1) }.map { $0.withView(ByteSlice.init(copying:)) }
    }

    /// Calls `body` with the encoding of each wanted field.
    package func forEachField(
        in fields: ByteView, _ body: (ByteView) throws(MalformedBytes) -> Void
    ) throws(MalformedBytes) {
        var (fields, index) = (EncodedFields(fields), 0)
        while index < keys.count, let field = try fields.next() {
            while index < keys.count && keys[index].view.precedes(field.key) { index += 1 }
            if index < keys.count && keys[index].view.equals(field.key) { try body(field.encoded) }
        }
    }
}
