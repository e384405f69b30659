import Foundation
import ZoneLogBytes

/// The text form of tokens and cursors: a letter, then a version, the contents and a checksum.
///
/// The first spelling has them in base64url. Some CloudKit clients decode a token as standard base64 and encode it
/// again, so the usual spelling rewrites that in letters and digits alone, with a length that is a multiple of four.
enum SealedText {
    private static var version: UInt8 { 1 }
    private static var escape: UInt8 { UInt8(ascii: "9") }
    private static var zero: UInt8 { UInt8(ascii: "0") }
    /// The usual spelling writes each of these as the escape, then its place here.
    private static let escaped: [UInt8] = Array("9+/".utf8)

    static func seal(_ contents: ByteString, letter: Character) -> String {
        var text: ByteString = [letter.asciiValue ?? 0, zero]
        forEachBase64Digit(of: contents, letter: letter) { digit in
            guard digit <= escape, let place = escaped.firstIndex(of: digit) else { return text.byte(digit) }
            text.byte(escape)
            text.byte(zero + UInt8(place))
        }
        // The count of zeros at the end stands where the first spelling always has an A.
        let padding = (4 - text.count % 4) % 4
        for _ in 0..<padding { text.byte(zero) }
        text.overwrite(at: 1, with: zero + UInt8(padding))
        return text.withView(\.string)
    }

    static func sealInFirstSpelling(_ contents: ByteString, letter: Character) -> String {
        var text: ByteString = [letter.asciiValue ?? 0]
        forEachBase64Digit(of: contents, letter: letter) {
            text.byte($0 == UInt8(ascii: "+") ? UInt8(ascii: "-") : $0 == UInt8(ascii: "/") ? UInt8(ascii: "_") : $0)
        }
        return text.withView(\.string)
    }

    /// Takes either spelling.
    static func open<Output>(_ text: String, _ read: (_ letter: Character, inout ByteReader) throws -> Output) throws
        -> Output
    {
        let isFirstSpelling = text.utf8.dropFirst().first == UInt8(ascii: "A")
        let digits = try text.withView { try base64(in: $0.dropFirst(1), isFirstSpelling: isFirstSpelling) }
        guard let letter = text.first, let data = Data(base64Encoded: digits.withView(\.data)) else {
            throw MalformedBytes()
        }
        return try data.withView { bytes in
            let contents = try bytes.slice(from: 1, count: bytes.count - 5)
            // Writing it out again checks the version and the checksum, and that nothing else was changed.
            let written = (isFirstSpelling ? sealInFirstSpelling : seal)(ByteString(contents), letter)
            guard written.hasSameBytes(as: text) else { throw MalformedBytes() }
            var reader = ByteReader(contents)
            return try read(letter, &reader)
        }
    }

    private static func forEachBase64Digit(of contents: ByteString, letter: Character, _ body: (UInt8) -> Void) {
        var writer = [version] + contents
        writer.fixed(UInt32(truncatingIfNeeded: XXH64.hash(writer, seed: UInt64(letter.asciiValue ?? 0))))
        writer.withView(\.data).base64EncodedData().withView {
            for digit in $0.buffer where digit != UInt8(ascii: "=") { body(digit) }
        }
    }

    private static func base64(in text: ByteView, isFirstSpelling: Bool) throws -> ByteString {
        var (rest, digits) = (ByteReader(text), ByteString())
        let padding = isFirstSpelling ? 0 : Int(try rest.byte() &- zero)
        while rest.rest.count > padding {
            switch try rest.byte() {
            case UInt8(ascii: "-"): digits.byte(UInt8(ascii: "+"))
            case UInt8(ascii: "_"): digits.byte(UInt8(ascii: "/"))
            case escape where !isFirstSpelling:
                guard case let place = Int(try rest.byte() &- zero), place < escaped.count else {
                    throw MalformedBytes()
                }
                digits.byte(escaped[place])
            case let digit: digits.byte(digit)
            }
        }
        while digits.count % 4 != 0 { digits.byte(UInt8(ascii: "=")) }
        return digits
    }
}
