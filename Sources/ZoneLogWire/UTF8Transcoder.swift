/// Turns a stream of UTF-8 or UTF-16, with or without a byte order mark, into UTF-8 without one.
///
/// It takes the text's first character to be ASCII, as in JSON.
package struct UTF8Transcoder {
    private enum Encoding {
        case utf8, utf16LittleEndian, utf16BigEndian
    }

    private var encoding: Encoding?
    /// Bytes that do not make a whole character yet.
    private var pending: [UInt8] = []

    /// Stands for broken UTF-16. It is never valid in UTF-8, so whoever reads the output reports the place.
    private static var invalid: UInt8 { 0xFF }

    package init() {}

    /// - Parameter chunk: Empty at the end of the input.
    package mutating func convert(_ chunk: [UInt8]) -> [UInt8] {
        if encoding == .utf8 { return chunk }
        pending += chunk
        if encoding == nil {
            let mayBeLonger = pending.count < 2 || pending == [0xEF, 0xBB]
            if mayBeLonger && !chunk.isEmpty { return [] }
            detectEncoding()
        }
        guard encoding != .utf8 else { return pending }

        var output: [UInt8] = []
        var offset = 0
        while let first = unit(at: offset) {
            var value = first
            if (0xD800..<0xDC00).contains(first) {
                guard let second = unit(at: offset + 2) else { break }
                if (0xDC00..<0xE000).contains(second) {
                    value = 0x10000 + (first - 0xD800) << 10 + (second - 0xDC00)
                    offset += 2
                }
            }
            if let scalar = Unicode.Scalar(value) { output += scalar.utf8 } else { output.append(Self.invalid) }
            offset += 2
        }
        pending.removeFirst(offset)
        return chunk.isEmpty && !pending.isEmpty ? output + [Self.invalid] : output
    }

    private mutating func detectEncoding() {
        let marks: [([UInt8], Encoding)] = [
            ([0xEF, 0xBB, 0xBF], .utf8), ([0xFF, 0xFE], .utf16LittleEndian), ([0xFE, 0xFF], .utf16BigEndian),
        ]
        if let (mark, marked) = marks.first(where: { pending.starts(with: $0.0) }) {
            pending.removeFirst(mark.count)
            encoding = marked
        } else if pending.count >= 2 && (pending[0] == 0) != (pending[1] == 0) {
            encoding = pending[0] == 0 ? .utf16BigEndian : .utf16LittleEndian
        } else {
            encoding = .utf8
        }
    }

    private func unit(at offset: Int) -> UInt32? {
        guard offset + 1 < pending.count else { return nil }
        let (first, second) = (UInt32(pending[offset]), UInt32(pending[offset + 1]))
        return encoding == .utf16BigEndian ? first << 8 | second : second << 8 | first
    }
}
