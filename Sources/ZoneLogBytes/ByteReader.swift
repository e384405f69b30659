/// Reads what `ByteString` wrote, front to back, and throws instead of running off the end.
@usableFromInline package struct ByteReader {
    @usableFromInline var unread: ByteView

    @inlinable package init(_ bytes: ByteView) {
        unread = bytes
    }

    @inlinable package var rest: ByteView { unread }
    @inlinable package var isAtEnd: Bool { unread.isEmpty }

    @inlinable package mutating func bytes(_ count: Int) throws(MalformedBytes) -> ByteView {
        let taken = try unread.slice(from: 0, count: count)
        unread = ByteView(start: unread.start + count, count: unread.count &- count)
        return taken
    }

    @inlinable package mutating func byte() throws(MalformedBytes) -> UInt8 {
        guard unread.count > 0 else { throw MalformedBytes() }
        defer { unread = ByteView(start: unread.start + 1, count: unread.count &- 1) }
        return unread.start.load(as: UInt8.self)
    }

    @inlinable package mutating func fixed64() throws(MalformedBytes) -> UInt64 {
        try bytes(8).integer(at: 0)
    }

    @inlinable package mutating func double() throws(MalformedBytes) -> Double {
        Double(bitPattern: try fixed64())
    }

    /// A count or position. It is below 2^56, so sums of a few cannot overflow.
    @inlinable @inline(__always) package mutating func varint() throws(MalformedBytes) -> Int {
        let first = try byte()
        if first < 0x80 { return Int(first) }
        let value = try finishVarint(first)
        guard value < 1 << 56 else { throw MalformedBytes() }
        return Int(value)
    }

    @inlinable package mutating func signedVarint() throws(MalformedBytes) -> Int64 {
        let first = try byte()
        let zigzag = first < 0x80 ? UInt64(first) : try finishVarint(first)
        return Int64(bitPattern: zigzag >> 1) ^ -Int64(zigzag & 1)
    }

    @inlinable @inline(__always) mutating func finishVarint(_ first: UInt8) throws(MalformedBytes) -> UInt64 {
        var value = UInt64(first & 0x7F)
        var shift: UInt64 = 7
        while shift < 64 {
            let next = try byte()
            value |= UInt64(next & 0x7F) &<< shift
            if next < 0x80 { return value }
            shift &+= 7
        }
        throw MalformedBytes()
    }

    @inlinable package mutating func ordered() throws(MalformedBytes) -> Int {
        let length = try byte()
        guard length < 8 else { throw MalformedBytes() }
        var value = 0
        for _ in 0..<length { value = value << 8 | Int(try byte()) }
        return value
    }

    @inlinable @inline(__always) package mutating func counted() throws(MalformedBytes) -> ByteView {
        try bytes(varint())
    }

    @inlinable package mutating func string() throws(MalformedBytes) -> String {
        try counted().string
    }

    /// A string that is absent when empty.
    @inlinable package mutating func optionalString() throws(MalformedBytes) -> String? {
        let text = try counted()
        return text.isEmpty ? nil : text.string
    }
}

extension ByteView {
    /// As `ByteReader.ordered`, where nothing after it is wanted.
    @inlinable package func ordered(at offset: Int = 0) throws(MalformedBytes) -> Int {
        var reader = ByteReader(try dropFirst(offset))
        return try reader.ordered()
    }
}
