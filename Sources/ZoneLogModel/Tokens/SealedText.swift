import Foundation
import ZoneLogBytes

/// The text form of tokens and cursors: a letter, then base64url of a version, the contents and a checksum.
enum SealedText {
    private static var version: UInt8 { 1 }

    static func seal(_ contents: ByteString, letter: Character) -> String {
        var writer = [version] + contents
        writer.fixed(UInt32(truncatingIfNeeded: XXH64.hash(writer, seed: UInt64(letter.asciiValue ?? 0))))
        let base64 = writer.withView(\.data).base64EncodedData().compactMap { byte -> UInt8? in
            switch byte {
            case UInt8(ascii: "+"): UInt8(ascii: "-")
            case UInt8(ascii: "/"): UInt8(ascii: "_")
            case UInt8(ascii: "="): nil
            default: byte
            }
        }
        return String(letter) + String(decoding: base64, as: UTF8.self)
    }

    static func open<Output>(_ text: String, _ read: (_ letter: Character, inout ByteReader) throws -> Output) throws
        -> Output
    {
        let base64 = text.utf8.dropFirst().map {
            $0 == UInt8(ascii: "-") ? UInt8(ascii: "+") : $0 == UInt8(ascii: "_") ? UInt8(ascii: "/") : $0
        }
        let padding = [UInt8](repeating: UInt8(ascii: "="), count: (4 - base64.count % 4) % 4)
        guard let letter = text.first, let data = Data(base64Encoded: Data(base64 + padding)) else {
            throw MalformedBytes()
        }
        return try data.withView { bytes in
            let contents = try bytes.slice(from: 1, count: bytes.count - 5)
            // Writing it out again checks the version and the checksum, and that it has just one spelling.
            guard seal(ByteString(contents), letter: letter).hasSameBytes(as: text) else { throw MalformedBytes() }
            var reader = ByteReader(contents)
            return try read(letter, &reader)
        }
    }
}
