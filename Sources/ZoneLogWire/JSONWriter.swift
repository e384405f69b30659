import ZoneLogBytes

/// Writes JSON straight into bytes, which is many times faster than `JSONEncoder`. It places the commas itself.
package struct JSONWriter {
    private var output: ByteString = ByteString(capacity: 1_024)
    private var needsComma: Bool = false

    /// Whether to write dates in a form that reads back exactly, instead of in whole milliseconds.
    let writesExactDates: Bool

    package init(writesExactDates: Bool = false) {
        self.writesExactDates = writesExactDates
    }

    package var bytes: [UInt8] { output.array }

    package mutating func object(_ members: (inout JSONWriter) throws -> Void) rethrows {
        try enclose(in: (UInt8(ascii: "{"), UInt8(ascii: "}")), members)
    }

    package mutating func array<Element>(
        _ elements: some Sequence<Element>, _ write: (inout JSONWriter, Element) throws -> Void
    ) rethrows {
        try enclose(in: (UInt8(ascii: "["), UInt8(ascii: "]"))) { json in
            for element in elements { try write(&json, element) }
        }
    }

    /// Starts a member, whose value comes next.
    package mutating func key(_ name: String) {
        name.withView { key($0) }
    }

    mutating func key(_ name: ByteView) {
        string(name)
        output.byte(UInt8(ascii: ":"))
        needsComma = false
    }

    /// A string member, left out if nil.
    package mutating func member(_ name: String, _ text: String?) {
        guard let text else { return }
        key(name)
        string(text)
    }

    package mutating func member(_ name: String, _ number: some BinaryInteger) {
        key(name)
        literal(String(number))
    }

    package mutating func member(_ name: String, _ flag: Bool) {
        key(name)
        literal(flag ? "true" : "false")
    }

    /// Text that is already valid JSON, such as a number.
    package mutating func literal(_ text: String) {
        startValue()
        output.append(text)
    }

    package mutating func string(_ text: String) {
        text.withView { string($0) }
    }

    mutating func string(_ utf8: ByteView) {
        startValue()
        output.byte(UInt8(ascii: "\""))
        if utf8.contains(where: Self.mayNeedEscape) {
            for scalar in utf8.string.unicodeScalars { output.append(Self.escape(scalar) ?? String(scalar)) }
        } else {
            output.append(utf8)
        }
        output.byte(UInt8(ascii: "\""))
    }

    private static func mayNeedEscape(_ byte: UInt8) -> Bool {
        byte < 0x20 || byte == UInt8(ascii: "\"") || byte == UInt8(ascii: "\\") || byte == 0x7F || byte == 0xC2
            || byte == 0xE2
    }

    /// Beyond what JSON demands, this covers the characters that control a terminal or that some readers take for
    /// the end of a line.
    private static func escape(_ scalar: Unicode.Scalar) -> String? {
        switch scalar {
        case "\"": return "\\\""
        case "\\": return "\\\\"
        case "\n": return "\\n"
        case "\t": return "\\t"
        case "\0"..."\u{1F}", "\u{7F}"..."\u{9F}", "\u{2028}", "\u{2029}":
            let digits = String(scalar.value, radix: 16)
            return "\\u" + String(repeating: "0", count: 4 - digits.count) + digits
        default: return nil
        }
    }

    private mutating func startValue() {
        if needsComma { output.byte(UInt8(ascii: ",")) }
        needsComma = true
    }

    private mutating func enclose(in brackets: (UInt8, UInt8), _ body: (inout JSONWriter) throws -> Void) rethrows {
        startValue()
        output.byte(brackets.0)
        needsComma = false
        try body(&self)
        output.byte(brackets.1)
        needsComma = true
    }
}
