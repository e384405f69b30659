import Foundation
import ZoneLogBytes
import ZoneLogModel

/// Checked JSON, and where each of its values lies. Nothing is decoded until it is asked for.
///
/// Foundation's decoder is too slow for batched writes.
final class JSONDocument: Sendable {
    /// Values and keys, in the order they are written.
    struct Node {
        /// Of its first byte, which tells its kind.
        let start: UInt32
        /// For an object or array, the node after all that is in it. Otherwise the byte after its last.
        var end: UInt32
        let parent: UInt32
        /// Its place among an array's elements.
        let place: UInt32
        /// That first byte.
        let mark: UInt8
        var hasEscapes: Bool = false
    }

    static var maximumDepth: Int { 64 }
    /// Finding a member goes through the others. A record's `fields` are only ever listed, so they may be more.
    static var maximumMembers: Int { 100 }

    let bytes: ByteSlice
    let nodes: [Node]
    /// Where it starts in a file, if it is from one. Its errors then have their lines.
    let origin: TextPosition?

    /// What follows the JSON in a packed body.
    let packed: ByteSlice?

    init(_ body: Data, maximumValues: Int, origin: TextPosition?, isPacked: Bool) throws {
        self.origin = origin
        let whole = body.withView(ByteSlice.init(copying:))
        let end = isPacked ? whole.view.buffer.firstIndex(of: 0) : nil
        bytes = whole.clampedSlice(from: 0, count: end ?? body.count)
        packed = end.map { whole.clampedSlice(from: $0 + 1, count: body.count - $0 - 1) }
        let json = bytes.view.buffer
        guard json.count < UInt32.max else {
            throw ZoneLogError(.limitExceeded, "The JSON has 4 GiB or more. Split it.")
        }
        if let valid = bytes.view.bytesBeforeInvalidUTF8 {
            let error = ZoneLogError(.invalidArguments, "The JSON is not valid UTF-8. Save it as UTF-8.")
            throw origin.map { error.at(.line($0.advanced(over: valid).line)) } ?? error
        }
        var scanner = Scanner(bytes: bytes.view, maximumValues: maximumValues, origin: origin)
        if bytes.view.starts(with: [0xEF, 0xBB, 0xBF]) { scanner.offset = 3 }
        scanner.nodes.reserveCapacity(json.count / 12)
        try scanner.value(parent: 0, place: 0, depth: 1)
        scanner.skipSpace()
        guard scanner.offset == json.count else { throw scanner.expected("the end") }
        nodes = scanner.nodes
    }

    /// The node after one and all that is in it.
    func successor(of index: Int) -> Int {
        nodes[index].mark == UInt8(ascii: "{") || nodes[index].mark == UInt8(ascii: "[")
            ? Int(nodes[index].end) : index + 1
    }

    /// A number's text, or a string's within its quotes.
    func raw(_ index: Int) -> ByteView {
        let (start, end, quotes) = (Int(nodes[index].start), Int(nodes[index].end), nodes[index].mark == 0x22 ? 1 : 0)
        return (try? bytes.view.slice(from: start + quotes, count: end - start - 2 * quotes)) ?? .empty
    }

    /// Of a string.
    func text(_ index: Int) -> String {
        nodes[index].hasEscapes ? Self.unescaped(raw(index)) : raw(index).string
    }

    /// The node of an object's value for a key.
    func member(_ key: String, of object: Int) -> Int? {
        key.withView { wanted in
            var next = object + 1
            while next < nodes[object].end {
                if nodes[next].hasEscapes ? text(next) == key : raw(next).equals(wanted) { return next + 1 }
                next = successor(of: next + 1)
            }
            return nil
        }
    }

    /// In bytes, as it is written.
    func longestKey(of object: Int) -> Int {
        var (longest, next): (Int, Int) = (0, object + 1)
        while next < nodes[object].end { (longest, next) = (max(longest, raw(next).count), successor(of: next + 1)) }
        return longest
    }

    /// The first mistake in the start of a document, unless that is only its being unfinished.
    static func mistake(inUnfinished json: Data, at origin: TextPosition) -> ZoneLogError? {
        json.withView { bytes in
            var scanner = Scanner(bytes: bytes, origin: origin)
            do { try scanner.value(parent: 0, place: 0, depth: 1) } catch {
                if scanner.offset < bytes.count { return error as? ZoneLogError }
            }
            return nil
        }
    }

    /// A sentence with a space before it, if what comes next looks right in an editor, or does not show at all.
    static func advice(onFinding rest: some Collection<UInt8>) -> String {
        guard let found = String(decoding: rest.prefix(4), as: UTF8.self).unicodeScalars.first else { return "" }
        switch found {
        case "\0": return " A zero byte comes of UTF-32, or of mixed encodings. Save it as UTF-8."
        case "/", "#": return " JSON has no comments."
        case "'", "‘", "’", "“", "”": return " Only a straight double quote starts a string."
        case " "..."~", "\t", "\r", "\n": return ""
        default: return " It has the character \(String(format: "U+%04X", found.value)) there."
        }
    }

    /// The text of a string that has been scanned, without its quotes.
    private static func unescaped(_ raw: ByteView) -> String {
        var (scanner, text) = (Scanner(bytes: raw), ByteString(capacity: raw.count))
        while scanner.offset < raw.count {
            let byte = scanner.take()
            guard byte == UInt8(ascii: "\\") else {
                text.byte(byte)
                continue
            }
            if let scalar = scanner.escape() { for byte in scalar.utf8 { text.byte(byte) } }
        }
        return text.withView(\.string)
    }
}

extension ByteView {
    /// Nil if all of it is valid.
    var bytesBeforeInvalidUTF8: [UInt8]? {
        guard !isASCII, String(validating: buffer, as: UTF8.self) == nil else { return nil }
        return zip(buffer, String(decoding: buffer, as: UTF8.self).utf8).prefix { $0 == $1 }.map(\.0)
    }

    /// Where the next quote, backslash or control character is, or else the end.
    @inline(__always) func endOfPlainText(from start: Int) -> Int {
        var offset = start
        // Eight at a time: the first byte of those kinds is the first to leave its top bit set.
        while let word: UInt64 = try? integer(at: offset) {
            let ones = UInt64.max / 255
            let found =
                ((word &- ones &* 0x20) | ((word ^ ones &* 0x22) &- ones) | ((word ^ ones &* 0x5C) &- ones)) & ~word
                & (ones &* 0x80)
            if found != 0 { return offset &+ found.trailingZeroBitCount / 8 }
            offset &+= 8
        }
        while let byte: UInt8 = try? integer(at: offset), byte >= 0x20, byte != 0x22, byte != 0x5C { offset += 1 }
        return offset
    }
}

private struct Scanner {
    let bytes: ByteView
    var maximumValues: Int = .max
    var origin: TextPosition?
    var offset: Int = 0
    var nodes: [JSONDocument.Node] = []

    /// Zero at the end, which is valid nowhere.
    private var next: UInt8 { (try? bytes.integer(at: offset)) ?? 0 }

    mutating func take() -> UInt8 {
        defer { offset += 1 }
        return next
    }

    private mutating func skip(_ character: Unicode.Scalar) -> Bool {
        guard next == UInt8(ascii: character) else { return false }
        offset += 1
        return true
    }

    mutating func skipSpace() {
        while next == 0x20 || next == 0x0A || next == 0x0D || next == 0x09 { offset += 1 }
    }

    func expected(_ wanted: String) -> ZoneLogError {
        let advice = JSONDocument.advice(onFinding: bytes.buffer.dropFirst(offset))
        return error(.invalidArguments) { "The JSON is not valid: it needs \(wanted) \($0).\(advice)" }
    }

    private func error(_ code: ZoneLogError.Code, _ message: (_ place: String) -> String) -> ZoneLogError {
        guard offset < bytes.count else { return ZoneLogError(code, message("where it ends")) }
        guard let position = origin?.advanced(over: bytes.buffer.prefix(offset)) else {
            return ZoneLogError(code, message("at byte \(offset + 1)"))
        }
        return ZoneLogError(code, message("at column \(position.column)")).at(.line(position.line))
    }

    /// A comma that is missing, or is one too many, belongs to the value before it, which may be lines back.
    private mutating func comma(afterValueEndingAt end: Int) throws {
        guard skip(",") else {
            if #""{[-0123456789"#.utf8.contains(next) { offset = end }
            throw expected("a comma or a closing bracket")
        }
        let afterComma = offset
        skipSpace()
        guard next == UInt8(ascii: "}") || next == UInt8(ascii: "]") else { return }
        offset = afterComma - 1
        throw expected("a value after the comma")
    }

    mutating func value(parent: Int, place: Int, depth: Int) throws {
        skipSpace()
        let index = addNode(parent: parent, place: place)
        switch Unicode.Scalar(next) {
        case "{", "[": return try container(at: index, depth: depth)
        case "\"": nodes[index].hasEscapes = try string()
        case "t": try word("true")
        case "f": try word("false")
        case "n": try word("null")
        default: try number()
        }
        nodes[index].end = UInt32(offset)
    }

    private mutating func addNode(parent: Int, place: Int) -> Int {
        nodes.append(
            JSONDocument.Node(start: UInt32(offset), end: 0, parent: UInt32(parent), place: UInt32(place), mark: next))
        return nodes.count - 1
    }

    private mutating func container(at index: Int, depth: Int) throws {
        guard depth <= JSONDocument.maximumDepth else {
            throw error(.limitExceeded) {
                "The JSON nests more than \(JSONDocument.maximumDepth) deep \($0). Check its brackets."
            }
        }
        let isObject = take() == UInt8(ascii: "{")
        var (count, end) = (0, offset)
        skipSpace()
        while !skip(isObject ? "}" : "]") {
            if count > 0 { try comma(afterValueEndingAt: end) }
            guard nodes.count < maximumValues, !isObject || count != JSONDocument.maximumMembers || isFields(index)
            else {
                throw error(.limitExceeded) { "The JSON has too many keys or values \($0). Split it." }
            }
            if isObject { try key(of: index) }
            try value(parent: index, place: count, depth: depth + 1)
            (count, end) = (count + 1, offset)
            skipSpace()
        }
        nodes[index].end = UInt32(nodes.count)
    }

    private func isFields(_ index: Int) -> Bool {
        index > 0 && nodes[index - 1].parent == nodes[index].parent
            && (try? bytes.slice(from: Int(nodes[index - 1].start), count: 8))?.string == #""fields""#
            && nodes[Int(nodes[index].parent)].mark == UInt8(ascii: "{")
    }

    private mutating func key(of object: Int) throws {
        skipSpace()
        guard next == UInt8(ascii: "\"") else { throw expected("a key in quotes") }
        let index = addNode(parent: object, place: 0)
        nodes[index].hasEscapes = try string()
        nodes[index].end = UInt32(offset)
        skipSpace()
        guard skip(":") else { throw expected("a colon") }
    }

    /// - Returns: Whether it has escapes.
    private mutating func string() throws -> Bool {
        var hasEscapes = false
        offset = bytes.endOfPlainText(from: offset + 1)
        while !skip("\"") {
            guard next >= 0x20 else { throw expected("a closing quote, or an escape for a control character,") }
            offset += 1
            guard escape() != nil else { throw expected("an escape that stands for a character") }
            (hasEscapes, offset) = (true, bytes.endOfPlainText(from: offset))
        }
        return hasEscapes
    }

    /// Reads what follows a backslash.
    mutating func escape() -> Unicode.Scalar? {
        switch Unicode.Scalar(take()) {
        case let plain where plain == "\"" || plain == "\\" || plain == "/": return plain
        case "b": return "\u{8}"
        case "f": return "\u{C}"
        case "n": return "\n"
        case "r": return "\r"
        case "t": return "\t"
        case "u":
            guard let first = unit() else { return nil }
            guard (0xD800..<0xDC00).contains(first) else { return Unicode.Scalar(first) }
            guard skip("\\"), skip("u"), let second = unit(), (0xDC00..<0xE000).contains(second) else { return nil }
            return Unicode.Scalar(0x10000 + (first - 0xD800) << 10 + (second - 0xDC00))
        default: return nil
        }
    }

    private mutating func unit() -> Int? {
        var value = 0
        for _ in 0..<4 {
            guard let digit = Character(Unicode.Scalar(take())).hexDigitValue else { return nil }
            value = value << 4 | digit
        }
        return value
    }

    private mutating func word(_ text: String) throws {
        guard text.unicodeScalars.allSatisfy({ skip($0) }) else { throw expected("a value") }
    }

    private mutating func number() throws {
        let isNegative = skip("-")
        if !skip("0") { try digits(else: isNegative ? "a digit" : "a value") }
        if skip(".") { try digits(else: "a digit") }
        guard skip("e") || skip("E") else { return }
        _ = skip("+") || skip("-")
        try digits(else: "a digit")
    }

    private mutating func digits(else wanted: String) throws {
        guard next &- 48 < 10 else { throw expected(wanted) }
        while next &- 48 < 10 { offset += 1 }
    }
}
