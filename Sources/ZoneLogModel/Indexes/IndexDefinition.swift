import ZoneLogBytes

/// An index is a function from one record to its entries. Writing, building and verifying all use this one.
package struct IndexDefinition: Hashable, Sendable {
    package struct Column: Hashable, Sendable {
        package let key: QueryKey
        package var isDescending: Bool = false
        /// Only in a first column. There is then an entry for each of a list's members.
        package var isOverMembers: Bool = false
        /// Only in a first column that is ascending.
        package var ignoresAccents: Bool = false
    }

    package enum Kind: Hashable, Sendable {
        /// Up to two values, then the name.
        case values([Column])
        /// Each term of these fields, or of all strings, then the sequence number.
        case words([String]?)
        /// A band of latitude, the longitude, then the sequence number.
        case places(QueryKey)
    }

    package let type: String
    package let kind: Kind

    package init(type: String, kind: Kind) {
        (self.type, self.kind) = (type, kind)
    }

    /// A value's key is cut to this, so that two of them and a name fit in one of LMDB's. One this long may have been.
    package static var maximumKeyLength: Int { 96 }

    /// A longer list gets one entry under `longListPrefix`, which every search of its index reads.
    package static var maximumMembers: Int { 1_000 }
    /// So does one whose entries would take more than this many times its record's size, as each repeats a name and a sort key.
    package static var maximumExpansion: Int { 32 }
    /// It follows every value's key.
    package static var longListPrefix: ByteString { [0xFF, 0xFF, 0xFF] }

    package var isOverMembers: Bool {
        if case .values(let columns) = kind { columns.first?.isOverMembers == true } else { false }
    }

    /// Of these, a schema allows only a few for each field.
    package var isOfOneField: Bool { names.count <= 2 }

    /// Its type and its fields.
    package var names: [String] {
        switch kind {
        case .values(let columns): [type] + columns.map(\.key.description)
        case .words(let keys): [type] + (keys ?? [])
        case .places(let key): [type, key.description]
        }
    }

    /// Calls `body` with each key and value. A key may repeat.
    package func forEachEntry(
        of record: RecordHeader, at sequence: Int, _ body: (ByteString, ByteString) throws -> Void
    ) throws {
        guard type.withView(record.type.equals) else { return }
        switch kind {
        case .values(let columns):
            let second = try columns.dropFirst().first.map { try $0.entryKey(for: record.scalar(for: $0.key)) } ?? []
            func emit(_ first: ByteString) throws {
                var (key, value) = (first + second, ByteString())
                value.varint(sequence)
                value.byte(UInt8(first.count))
                value.byte(UInt8(second.count))
                key.append(record.name)
                try body(key, value)
            }
            guard let column = columns.first else { return try emit([]) }
            guard column.isOverMembers else { return try emit(column.entryKey(for: record.scalar(for: column.key))) }
            guard var scalars = try record.scalars(for: column.key), scalars.isList else { return }
            var (counter, count) = (scalars, 0)
            let room = 16 << 10 + Self.maximumExpansion * (record.name.count + record.fields.count)
            let most = min(Self.maximumMembers, room / (16 + second.count + record.name.count))
            while count <= most, try counter.next() != nil { count += 1 }
            guard count <= most else { return try emit(Self.longListPrefix) }
            while let scalar = try scalars.next() { try emit(column.entryKey(for: scalar)) }
        case .words(let keys):
            try record.forEachText(in: keys) { text in
                try Words.forEachTerm(in: text) { term in
                    var key = Self.wordPrefix(term)
                    key.ordered(sequence)
                    try body(key, [])
                }
            }
        case .places(let field):
            guard case .place(let latitude, let longitude) = try record.scalar(for: field) else { return }
            var (key, value) = (Grid.key(band: Grid.band(latitude), longitude: longitude), ByteString())
            key.ordered(sequence)
            value.double(latitude)
            value.double(longitude)
            try body(key, value)
        }
    }

    package static func wordPrefix(_ word: ByteView) -> ByteString {
        ByteString(word).prefix(maximumKeyLength) + [0]
    }
}

extension IndexDefinition.Column {
    fileprivate var storedName: String {
        let sign = ignoresAccents ? (isOverMembers ? "^" : "~") : isDescending ? "-" : isOverMembers ? "*" : "+"
        return sign + key.storedName
    }

    fileprivate init(storedName name: String) {
        let sign = name.first
        self.init(
            key: QueryKey(storedName: String(name.dropFirst())), isDescending: sign == "-",
            isOverMembers: sign == "*" || sign == "^", ignoresAccents: sign == "~" || sign == "^")
    }

    package func entryKey(for scalar: Scalar?) -> ByteString {
        guard let scalar, scalar.family != nil else { return Scalar.missingKey }
        return entryKey(for: ignoresAccents ? scalar.ignoringAccents(true, \.key) : scalar.key)
    }

    package func entryKey(for key: ByteString) -> ByteString {
        (isDescending ? key.inverted : key).prefix(IndexDefinition.maximumKeyLength)
    }
}

extension IndexDefinition: CustomStringConvertible {
    package var description: String {
        switch kind {
        case .values(let columns):
            "\(type)("
                + (columns.map {
                    "\($0.isOverMembers ? "each of " : "")\($0.key)\($0.isDescending ? " descending" : "")"
                        + ($0.ignoresAccents ? " without accents" : "")
                } + ["name"]).joined(separator: ", ") + ")"
        case .words(let keys): "\(type)(words of \(keys?.joined(separator: ", ") ?? "every string"))"
        case .places(let key): "\(type)(place of \(key))"
        }
    }

    package func encode(into writer: inout ByteString) {
        let (code, keys): (UInt8, [String]) =
            switch kind {
            case .values(let columns):
                (0, columns.map { $0.storedName })
            case .words(let keys): (keys == nil ? 1 : 2, keys ?? [])
            case .places(let key): (3, [key.storedName])
            }
        writer.string(type)
        writer.byte(code)
        writer.varint(keys.count)
        for key in keys { writer.string(key) }
    }

    /// Steps over what `encode` wrote, and returns it.
    package static func encoded(in reader: inout ByteReader) throws -> ByteView {
        let start = reader.rest
        _ = (try reader.counted(), try reader.byte())
        for _ in 0..<(try reader.varint()) { _ = try reader.counted() }
        return try start.slice(from: 0, count: start.count - reader.rest.count)
    }

    package init(decoding bytes: ByteView) throws {
        var reader = ByteReader(bytes)
        type = try reader.string()
        let code = try reader.byte()
        var keys: [String] = []
        for _ in 0..<(try reader.varint()) { keys.append(try reader.string()) }
        switch code {
        case 0: kind = .values(keys.map(Column.init(storedName:)))
        case 1, 2: kind = .words(code == 1 ? nil : keys)
        default: kind = .places(QueryKey(storedName: keys.first ?? ""))
        }
    }
}
