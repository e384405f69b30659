/// The rules for names, and how a message shows one.
package enum Names {
    package static let maximumBytes: Int = 255

    /// Records, zones, users and devices take any text of 1 to 255 UTF-8 bytes.
    package static func validate(
        _ name: String, as role: @autoclosure () -> String, maximumBytes: Int = maximumBytes
    ) throws(ZoneLogError) {
        let length = name.utf8.count
        guard length == 0 || length > maximumBytes else { return }
        let finding = length == 0 ? "is empty" : "\(quoted(name)) has \(length) bytes"
        throw ZoneLogError(.invalidArguments, "The \(role()) \(finding). Use 1 to \(maximumBytes) bytes of UTF-8.")
    }

    /// Record types and field keys follow CloudKit's rule.
    package static func validateIdentifier(_ name: String, as role: String) throws(ZoneLogError) {
        try validate(name, as: role)
        func isLetter(_ byte: UInt8) -> Bool { (UInt8(ascii: "a")...UInt8(ascii: "z")).contains(byte | 0x20) }
        func isDigit(_ byte: UInt8) -> Bool { (UInt8(ascii: "0")...UInt8(ascii: "9")).contains(byte) }
        let isValid = name.withView { name in
            isLetter(name.buffer[0]) && !name.contains { !isLetter($0) && !isDigit($0) && $0 != UInt8(ascii: "_") }
        }
        guard isValid else {
            throw ZoneLogError(
                .invalidArguments,
                "The \(role) \(quoted(name)) must start with an ASCII letter, followed by letters, digits and _.")
        }
    }

    /// A user's text in quotes, cut short if long, and safe to print to a terminal or a log.
    package static func quoted(_ text: String, maximumLength: Int = 120) -> String {
        let shown = text.unicodeScalars.prefix(maximumLength)
        let inner = shown.map { $0 == "\"" || $0 == "\\" ? "\\\($0)" : visible($0) }.joined()
        return "\"\(inner)\(shown.endIndex < text.unicodeScalars.endIndex ? "…" : "")\""
    }

    /// The text with its control characters, and those that reorder or break a line, written as escapes.
    package static func escaped(_ text: String) -> String {
        text.unicodeScalars.contains(where: needsEscape) ? text.unicodeScalars.map(visible).joined() : text
    }

    private static func needsEscape(_ scalar: Unicode.Scalar) -> Bool {
        switch scalar.value {
        case 0..<0x20, 0x7F...0x9F, 0x61C, 0x200E, 0x200F, 0x2028...0x202E, 0x2066...0x2069: true
        default: false
        }
    }

    private static func visible(_ scalar: Unicode.Scalar) -> String {
        switch scalar {
        case "\n": "\\n"
        case "\r": "\\r"
        case "\t": "\\t"
        default: needsEscape(scalar) ? "\\u{\(String(scalar.value, radix: 16))}" : String(scalar)
        }
    }
}
