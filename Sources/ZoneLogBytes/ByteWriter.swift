/// Builds a byte string. `ByteReader` has the inverse of each method.
@usableFromInline package struct ByteWriter {
    @usableFromInline var storage: [UInt8] = []

    @inlinable package init(capacity: Int = 64) {
        storage.reserveCapacity(capacity)
    }

    @inlinable package var bytes: [UInt8] { storage }
    @inlinable package var count: Int { storage.count }

    @inlinable package mutating func removeAll() {
        storage.removeAll(keepingCapacity: true)
    }

    @inlinable package mutating func byte(_ value: UInt8) {
        storage.append(value)
    }

    @inlinable package mutating func append(_ bytes: ByteView) {
        storage.append(contentsOf: bytes.buffer)
    }

    @inlinable package mutating func append(_ bytes: [UInt8]) {
        storage.append(contentsOf: bytes)
    }

    @inlinable package mutating func append(_ text: String) {
        text.withView { append($0) }
    }

    @inlinable package mutating func fixed<Integer: FixedWidthInteger>(_ value: Integer) {
        withUnsafeBytes(of: value.littleEndian) { storage.append(contentsOf: $0) }
    }

    /// Fills in a number for which room was left at `offset`.
    @inlinable package mutating func overwrite<Integer: FixedWidthInteger>(at offset: Int, with value: Integer) {
        withUnsafeBytes(of: value.littleEndian) { storage.replaceSubrange(offset..<offset + $0.count, with: $0) }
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
        var rest = value
        while rest >= 0x80 {
            storage.append(UInt8(truncatingIfNeeded: rest) | 0x80)
            rest >>= 7
        }
        storage.append(UInt8(rest))
    }

    /// A length, then big-endian bytes, so that keys sort as their numbers do.
    @inlinable package mutating func ordered(_ value: Int) {
        let length = (value.bitWidth - value.leadingZeroBitCount + 7) / 8
        storage.append(UInt8(length))
        for index in (0..<length).reversed() { storage.append(UInt8(truncatingIfNeeded: value >> (8 * index))) }
    }

    @inlinable package mutating func counted(_ bytes: ByteView) {
        varint(bytes.count)
        append(bytes)
    }

    @inlinable package mutating func counted(_ bytes: [UInt8]) {
        bytes.withView { counted($0) }
    }

    @inlinable package mutating func string(_ text: String?) {
        (text ?? "").withView { counted($0) }
    }
}
