import Foundation

/// Bytes that do not follow the layout their reader expects.
@usableFromInline package struct MalformedBytes: Error {
    @inlinable package init() {}
}

/// Borrowed bytes with checked bounds. A view is valid only while whatever lent it is: a transaction, a closure's
/// argument or a `ByteSlice`.
@usableFromInline package struct ByteView {
    @usableFromInline package let start: UnsafeRawPointer
    @usableFromInline package let count: Int

    @inlinable package static var empty: ByteView { ByteView(start: ("" as StaticString).utf8Start, count: 0) }

    @inlinable package init(start: UnsafeRawPointer, count: Int) {
        self.start = start
        self.count = count
    }

    @inlinable package init(_ buffer: UnsafeRawBufferPointer) {
        self = buffer.baseAddress.map { ByteView(start: $0, count: buffer.count) } ?? .empty
    }

    @inlinable package var isEmpty: Bool { count == 0 }
    @inlinable package var buffer: UnsafeRawBufferPointer { UnsafeRawBufferPointer(start: start, count: count) }

    @usableFromInline package var string: String { String(decoding: buffer, as: UTF8.self) }
    package var array: [UInt8] { Array(buffer) }
    package var data: Data { Data(bytes: start, count: count) }

    @inlinable package func slice(from offset: Int, count length: Int) throws(MalformedBytes) -> ByteView {
        guard offset >= 0, length >= 0, length <= count &- offset else { throw MalformedBytes() }
        return ByteView(start: start + offset, count: length)
    }

    @inlinable package func dropFirst(_ length: Int) throws(MalformedBytes) -> ByteView {
        try slice(from: length, count: count &- length)
    }

    /// The little-endian integer at `offset`, which may have any alignment.
    @inlinable package func integer<Integer: FixedWidthInteger & BitwiseCopyable>(
        at offset: Int, as type: Integer.Type = Integer.self
    ) throws(MalformedBytes) -> Integer {
        let bytes = try slice(from: offset, count: MemoryLayout<Integer>.size)
        return Integer(littleEndian: bytes.start.loadUnaligned(as: Integer.self))
    }

    @inlinable package func equals(_ other: ByteView) -> Bool {
        guard count == other.count else { return false }
        // Most keys are this short, and the call would cost more than the comparison.
        guard count >= 4 && count <= 8 else { return memcmp(start, other.start, count) == 0 }
        return start.loadUnaligned(as: UInt32.self) == other.start.loadUnaligned(as: UInt32.self)
            && (start + count - 4).loadUnaligned(as: UInt32.self)
                == (other.start + count - 4).loadUnaligned(as: UInt32.self)
    }

    @inlinable package func precedes(_ other: ByteView) -> Bool {
        // Most keys differ this early, and the call would cost more than the comparison.
        if count >= 8 && other.count >= 8 {
            let (mine, theirs) = (start.loadUnaligned(as: UInt64.self), other.start.loadUnaligned(as: UInt64.self))
            if mine != theirs { return mine.bigEndian < theirs.bigEndian }
        }
        let order = memcmp(start, other.start, min(count, other.count))
        return order < 0 || (order == 0 && count < other.count)
    }

    @inlinable package func contains(where isWanted: (UInt8) -> Bool) -> Bool {
        buffer.contains(where: isWanted)
    }

    @inlinable package var isASCII: Bool { buffer.reduce(0, |) < 0x80 }

    /// Leaves out empty parts.
    @inlinable package func forEachPart(separatedBy separator: UInt8, _ body: (ByteView) throws -> Void) rethrows {
        var first = 0
        for index in 0...count where index == count || buffer[index] == separator {
            if index > first { try body(ByteView(start: start + first, count: index - first)) }
            first = index + 1
        }
    }

    @inlinable package func starts(with prefix: ByteView) -> Bool {
        count >= prefix.count && memcmp(start, prefix.start, prefix.count) == 0
    }

    @inlinable package func starts(with prefix: ByteString) -> Bool {
        prefix.withView(starts)
    }
}

extension ByteView: Hashable {
    @inlinable package static func == (left: ByteView, right: ByteView) -> Bool { left.equals(right) }
    @inlinable package func hash(into hasher: inout Hasher) { hasher.combine(bytes: buffer) }
}

extension [UInt8] {
    @inlinable package func withView<Output>(_ body: (ByteView) throws -> Output) rethrows -> Output {
        try withUnsafeBytes { try body(ByteView($0)) }
    }
}

extension Data {
    @inlinable package func withView<Output>(_ body: (ByteView) throws -> Output) rethrows -> Output {
        try withUnsafeBytes { try body(ByteView($0)) }
    }
}

extension String {
    /// Lends the string's UTF-8.
    @inlinable package func withView<Output>(_ body: (ByteView) throws -> Output) rethrows -> Output {
        var contiguous = self
        return try contiguous.withUTF8 { try body(ByteView(UnsafeRawBufferPointer($0))) }
    }

    /// Unlike `==`, tells composed text from decomposed.
    package func hasSameBytes(as other: String) -> Bool {
        withView { mine in other.withView(mine.equals) }
    }

    package func bytesPrecede(_ other: String) -> Bool {
        withView { mine in other.withView(mine.precedes) }
    }

    package func hashBytes(into hasher: inout Hasher) {
        withView { hasher.combine(bytes: $0.buffer) }
    }
}

extension UInt64 {
    /// Sixteen digits.
    package var hexadecimal: String {
        let digits = String(self, radix: 16)
        return String(repeating: "0", count: 16 - digits.utf8.count) + digits
    }
}
