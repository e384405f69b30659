/// Bytes that can be added to. Short ones, such as most keys, need no allocation. `ByteReader` has the inverse of each
/// way to add.
@usableFromInline package struct ByteString: @unchecked Sendable, ExpressibleByArrayLiteral {
    @usableFromInline typealias Inline = (
        UInt64, UInt64, UInt64, UInt64, UInt64, UInt64, UInt64, UInt64, UInt64, UInt64
    )

    @usableFromInline var inline: Inline = (0, 0, 0, 0, 0, 0, 0, 0, 0, 0)
    /// Holds the bytes instead, once they outgrow `inline`. It is written only while uniquely referenced.
    @usableFromInline var heap: SharedBytes?
    @usableFromInline var filled: Int = 0

    @inlinable package init(capacity: Int = 0) {
        if capacity > MemoryLayout<Inline>.size { heap = SharedBytes(capacity: capacity) }
    }

    @inlinable package init(_ bytes: ByteView) {
        self.init(capacity: bytes.count)
        append(bytes)
    }

    package init(ordered number: Int) {
        self.init()
        ordered(number)
    }

    package init(utf8 text: String) {
        self = text.withView(ByteString.init)
    }

    @inlinable package init(arrayLiteral bytes: UInt8...) {
        self = bytes.withView(ByteString.init)
    }

    @inlinable package var count: Int { filled }
    package var array: [UInt8] { withView(\.array) }

    @inlinable @inline(__always) package func withView<Output>(_ body: (ByteView) throws -> Output) rethrows -> Output {
        if let heap {
            defer { withExtendedLifetime(heap) {} }
            return try body(ByteView(start: heap.start, count: filled))
        }
        return try withUnsafePointer(to: inline) { try body(ByteView(start: $0, count: filled)) }
    }

    /// Hands over the bytes, without a copy if they are on the heap.
    package consuming func finish() -> ByteSlice {
        guard let heap else { return withView(ByteSlice.init(copying:)) }
        return ByteSlice(owner: heap, view: ByteView(start: heap.start, count: filled))
    }

    @inlinable package mutating func removeAll() {
        filled = 0
    }

    @inlinable package mutating func removeLast(_ length: Int) {
        filled -= min(filled, max(0, length))
    }

    /// Lends room for `length` bytes at `offset`, and makes the string that long if it is shorter.
    @inlinable @inline(__always) mutating func write(
        _ length: Int, at offset: Int, _ body: (UnsafeMutableRawPointer) -> Void
    ) {
        let end = offset &+ length
        if heap == nil && end <= MemoryLayout<Inline>.size {
            withUnsafeMutablePointer(to: &inline) { body(UnsafeMutableRawPointer($0) + offset) }
        } else {
            if !isKnownUniquelyReferenced(&heap) || end > heap.unsafelyUnwrapped.capacity { move(toHold: end) }
            body(heap.unsafelyUnwrapped.start + offset)
        }
        filled = max(filled, end)
    }

    @usableFromInline mutating func move(toHold size: Int) {
        let larger = SharedBytes(capacity: max(size, 2 * filled, 256))
        withView { larger.start.copyMemory(from: $0.start, byteCount: $0.count) }
        heap = larger
    }

    @inlinable package mutating func byte(_ value: UInt8) {
        fixed(value)
    }

    @inlinable package mutating func append(_ bytes: ByteView) {
        write(bytes.count, at: filled) { $0.copyMemory(from: bytes.start, byteCount: bytes.count) }
    }

    @inlinable package mutating func append(_ bytes: ByteView, mapping transform: (UInt8) -> UInt8) {
        write(bytes.count, at: filled) { room in
            for (index, byte) in bytes.buffer.enumerated() {
                room.storeBytes(of: transform(byte), toByteOffset: index, as: UInt8.self)
            }
        }
    }

    @inlinable package mutating func append(_ bytes: ByteString) {
        bytes.withView { append($0) }
    }

    @inlinable package mutating func append(_ text: String) {
        text.withView { append($0) }
    }

    @inlinable package mutating func fixed<Integer: FixedWidthInteger & BitwiseCopyable>(_ value: Integer) {
        write(MemoryLayout<Integer>.size, at: filled) { $0.storeBytes(of: value.littleEndian, as: Integer.self) }
    }

    /// Fills in a number for which room was left at `offset`.
    @inlinable package mutating func overwrite<Integer: FixedWidthInteger & BitwiseCopyable>(
        at offset: Int, with value: Integer
    ) {
        precondition(offset >= 0 && offset <= filled)
        write(MemoryLayout<Integer>.size, at: offset) { $0.storeBytes(of: value.littleEndian, as: Integer.self) }
    }

    @inlinable package mutating func double(_ value: Double) {
        fixed(value.bitPattern)
    }

    /// Seven bits to a byte, low bits first.
    @inlinable package mutating func varint(_ value: Int) {
        unsignedVarint(UInt64(truncatingIfNeeded: value))
    }

    @inlinable package mutating func signedVarint(_ value: Int64) {
        unsignedVarint(UInt64(bitPattern: (value << 1) ^ (value >> 63)))
    }

    @inlinable mutating func unsignedVarint(_ value: UInt64) {
        let length = (70 &- (value | 1).leadingZeroBitCount) / 7
        write(length, at: filled) { room in
            for index in 0..<length {
                let bits = UInt8(truncatingIfNeeded: value &>> (7 &* index)) & 0x7F
                room.storeBytes(of: index == length &- 1 ? bits : bits | 0x80, toByteOffset: index, as: UInt8.self)
            }
        }
    }

    /// A length, then big-endian bytes, so that keys sort as their numbers do.
    @inlinable package mutating func ordered(_ value: Int) {
        let length = (71 &- value.leadingZeroBitCount) / 8
        write(1 &+ length, at: filled) { room in
            room.storeBytes(of: UInt8(truncatingIfNeeded: length), as: UInt8.self)
            for index in 0..<length {
                let byte = UInt8(truncatingIfNeeded: value &>> (8 &* index))
                room.storeBytes(of: byte, toByteOffset: length &- index, as: UInt8.self)
            }
        }
    }

    @inlinable package mutating func counted(_ bytes: ByteView) {
        varint(bytes.count)
        append(bytes)
    }

    @inlinable package mutating func counted(_ bytes: ByteString) {
        bytes.withView { counted($0) }
    }

    @inlinable package mutating func string(_ text: String?) {
        (text ?? "").withView { counted($0) }
    }
}

extension ByteString: Comparable {
    @inlinable package static func < (left: ByteString, right: ByteString) -> Bool {
        left.withView { right.withView($0.precedes) }
    }

    /// The first string after all those that start with this one, which must have a byte below 255.
    package var successor: ByteString {
        var next = self
        while let last = try? next.withView({ try $0.integer(at: $0.count - 1, as: UInt8.self) }) {
            next.removeLast(1)
            guard last < .max else { continue }
            next.byte(last + 1)
            break
        }
        return next
    }

    package func prefix(_ length: Int) -> ByteString {
        var start = self
        start.removeLast(count - length)
        return start
    }
}

extension ByteString: Hashable {
    @usableFromInline package static func == (left: ByteString, right: ByteString) -> Bool {
        left.withView { right.withView($0.equals) }
    }

    @usableFromInline package func hash(into hasher: inout Hasher) {
        withView { hasher.combine(bytes: $0.buffer) }
    }

    package static func + (left: ByteString, right: ByteString) -> ByteString {
        var joined = left
        joined.append(right)
        return joined
    }
}
