import ZoneLogBytes
import ZoneLogModel

/// What is checked before Foundation's decoder sees any JSON, since it traps on some of it.
enum JSONSyntax {
    static var maximumDepth: Int { 64 }

    static func check(_ json: ByteView) throws(ZoneLogError) {
        var (depth, isInString, offset) = (0, false, 0)
        let bytes = json.buffer
        while offset < bytes.count {
            let byte = bytes[offset]
            offset += 1
            guard byte >= 0x20 || (!isInString && (byte == 0x09 || byte == 0x0A || byte == 0x0D)) else {
                throw ZoneLogError(.invalidArguments, "The JSON has a raw control character at byte \(offset).")
            }
            switch Unicode.Scalar(byte) {
            case "\"": isInString.toggle()
            case "\\" where isInString: offset += try lengthOfEscape(at: offset, in: json)
            case "{", "[": depth += isInString ? 0 : 1
            case "}", "]": depth -= isInString ? 0 : 1
            default: continue
            }
            guard depth <= maximumDepth else {
                throw ZoneLogError(.limitExceeded, "The JSON nests more than \(maximumDepth) deep. Check its brackets.")
            }
        }
        guard json.isASCII || String(validating: bytes.lazy.map(\.self), as: UTF8.self) != nil else {
            throw ZoneLogError(.invalidArguments, "The JSON is not valid UTF-8.")
        }
    }

    /// Of what follows a backslash, and of both halves of a surrogate pair.
    private static func lengthOfEscape(at offset: Int, in json: ByteView) throws(ZoneLogError) -> Int {
        func unit(at start: Int) -> Int? {
            guard let escape = try? json.slice(from: start - 1, count: 6).string, escape.hasPrefix(#"\u"#),
                escape.utf8.dropFirst(2).allSatisfy({ $0 >= UInt8(ascii: "0") })
            else { return nil }
            return Int(escape.dropFirst(2), radix: 16)
        }
        if offset < json.count, #""\/bfnrt"#.utf8.contains(json.buffer[offset]) { return 1 }
        if let first = unit(at: offset) {
            if !(0xD800..<0xE000).contains(first) { return 5 }
            if first < 0xDC00, let second = unit(at: offset + 6), (0xDC00..<0xE000).contains(second) { return 11 }
        }
        throw ZoneLogError(.invalidArguments, "The JSON has an escape that stands for no character at byte \(offset).")
    }
}
