import Foundation

/// Text on its way out. It has one owner, so adding to it costs a single comparison, where a `ByteString` has to ask
/// whether it is shared.
@usableFromInline package struct TextBuffer: ~Copyable {
    @usableFromInline var start: UnsafeMutableRawPointer
    @usableFromInline var capacity: Int
    @usableFromInline var filled: Int = 0

    package init(capacity: Int) {
        self.capacity = capacity
        start = .allocate(byteCount: capacity, alignment: 1)
    }

    deinit {
        start.deallocate()
    }

    /// Valid until the next addition.
    package func withView<Output>(_ body: (ByteView) throws -> Output) rethrows -> Output {
        try body(ByteView(start: start, count: filled))
    }

    @inlinable @inline(__always) mutating func room(for length: Int) -> UnsafeMutableRawPointer {
        if _slowPath(length > capacity &- filled) { grow(by: length) }
        return start + filled
    }

    @usableFromInline mutating func grow(by length: Int) {
        capacity = max(2 * capacity, filled + length)
        let larger = UnsafeMutableRawPointer.allocate(byteCount: capacity, alignment: 1)
        larger.copyMemory(from: start, byteCount: filled)
        start.deallocate()
        start = larger
    }

    @inlinable @inline(__always) package mutating func byte(_ value: UInt8) {
        room(for: 1).storeBytes(of: value, as: UInt8.self)
        filled &+= 1
    }

    @inlinable @inline(__always) package mutating func append(_ bytes: ByteView) {
        room(for: bytes.count).copyMemory(from: bytes.start, byteCount: bytes.count)
        filled &+= bytes.count
    }

    @inlinable @inline(__always) package mutating func append(literal text: StaticString) {
        append(ByteView(start: text.utf8Start, count: text.utf8CodeUnitCount))
    }

    package mutating func append(_ text: String) {
        text.withView { append($0) }
    }

    /// Adds the bytes in quotes, if all are printable ASCII other than a quote or backslash.
    @inlinable @inline(__always) package mutating func appendQuotedIfPlain(_ bytes: ByteView) -> Bool {
        let (room, ones) = (room(for: bytes.count &+ 2), UInt64.max / 255)
        // Eight at a time: each kind of byte that is not plain leaves a top bit set.
        var flaws: UInt64 = 0
        func test(_ word: UInt64) {
            flaws |= word | (word &+ ones) | (word &- ones &* 0x20)
            flaws |= ((word ^ ones &* 0x22) &- ones) | ((word ^ ones &* 0x5C) &- ones)
        }
        func copyWord(at offset: Int) {
            let word = bytes.start.loadUnaligned(fromByteOffset: offset, as: UInt64.self)
            test(word)
            room.storeBytes(of: word, toByteOffset: 1 &+ offset, as: UInt64.self)
        }
        if bytes.count >= 8 {
            for index in 0..<(bytes.count &- 1) / 8 { copyWord(at: 8 &* index) }
            copyWord(at: bytes.count &- 8)
        } else {
            var word = ones &* 0x41
            for index in 0..<bytes.count {
                let byte = bytes.start.load(fromByteOffset: index, as: UInt8.self)
                room.storeBytes(of: byte, toByteOffset: 1 &+ index, as: UInt8.self)
                word = word &<< 8 | UInt64(byte)
            }
            test(word)
        }
        guard flaws & (ones &* 0x80) == 0 else { return false }
        room.storeBytes(of: 0x22, as: UInt8.self)
        room.storeBytes(of: 0x22, toByteOffset: 1 &+ bytes.count, as: UInt8.self)
        filled &+= bytes.count &+ 2
        return true
    }

    /// Adds UTF-8 with JSON's escapes. Beyond what JSON demands, they cover the characters that control a terminal
    /// or that some readers take for the end of a line.
    package mutating func appendEscaping(_ text: ByteView) {
        let (bytes, hexadecimal) = (text.buffer, ("0123456789abcdef" as StaticString).utf8Start)
        var index = 0
        while index < bytes.count {
            var (scalar, length) = (Int(bytes[index]), 1)
            if scalar == 0xC2, index + 1 < bytes.count, bytes[index + 1] <= 0x9F {
                (scalar, length) = (Int(bytes[index + 1]), 2)
            } else if scalar == 0xE2, index + 2 < bytes.count, bytes[index + 1] == 0x80, bytes[index + 2] | 1 == 0xA9 {
                (scalar, length) = (0x2028 | Int(bytes[index + 2] & 1), 3)
            }
            index += length
            switch scalar {
            case 0x22: append(literal: #"\""#)
            case 0x5C: append(literal: #"\\"#)
            case 0x0A: append(literal: #"\n"#)
            case 0x09: append(literal: #"\t"#)
            case _ where scalar < 0x20 || scalar == 0x7F || length > 1:
                append(literal: #"\u"#)
                for place in 0..<4 { byte(hexadecimal[scalar >> (12 - 4 * place) & 15]) }
            default: byte(UInt8(truncatingIfNeeded: scalar))
            }
        }
    }

    /// Hands the text over, without copying much of it, and starts again empty.
    package mutating func takeData() -> Data {
        defer { filled = 0 }
        guard filled > 1 << 20 else { return withView(\.data) }
        defer { (start, capacity) = (.allocate(byteCount: 1, alignment: 1), 1) }
        return Data(bytesNoCopy: start, count: filled, deallocator: .custom { start, _ in start.deallocate() })
    }

    /// As `digits`, eight to a step. Most numbers are times, which have thirteen.
    @inlinable package mutating func decimal(_ number: UInt64) {
        let (high, low) = number.quotientAndRemainder(dividingBy: 100_000_000)
        if high > 0 { decimal(high) }
        // Each step halves every group of digits, within its own lane of the word.
        let fours = low / 10_000 | (low % 10_000) &<< 32
        let hundreds = (fours &* 10_486) &>> 20 & 0x7F_0000_007F
        let twos = hundreds | (fours &- 100 &* hundreds) &<< 16
        let tens = (twos &* 103) &>> 10 & 0xF_000F_000F_000F
        let digits = tens | (twos &- 10 &* tens) &<< 8
        let zeros = high > 0 ? 0 : min(7, digits.trailingZeroBitCount / 8)
        room(for: 8).storeBytes(of: ((digits | 0x3030_3030_3030_3030) &>> (8 &* zeros)).littleEndian, as: UInt64.self)
        filled &+= 8 &- zeros
    }

    /// In ASCII, with small letters past 9.
    @inlinable @inline(__always) package mutating func digits(of number: UInt64, radix: UInt64 = 10) {
        // They are worked out from the last, so they are written further on and then moved back.
        let room = room(for: 96)
        var (offset, rest) = (64, number)
        repeat {
            let digit = UInt8(truncatingIfNeeded: rest % radix)
            (offset, rest) = (offset &- 1, rest / radix)
            room.storeBytes(of: digit &+ (digit < 10 ? 48 : 87), toByteOffset: offset, as: UInt8.self)
        } while rest > 0 && offset > 32
        room.copyMemory(from: room + offset, byteCount: 32)
        filled &+= 64 &- offset
    }
}
