import Foundation
import ZoneLogBytes

extension Data {
    package var hexadecimal: String {
        var text = TextBuffer(capacity: 256)
        for byte in self {
            text.digits(of: UInt64(byte >> 4), radix: 16)
            text.digits(of: UInt64(byte & 15), radix: 16)
        }
        return text.withView(\.string)
    }

    /// Without padding.
    package var base64URL: String {
        base64EncodedString().replacing("+", with: "-").replacing("/", with: "_").replacing("=", with: "")
    }

    /// Nil unless that is the one way to write these bytes, without padding.
    package init?(base64URL text: some Collection<UInt8>) {
        let (plus, slash) = (UInt8(ascii: "+"), UInt8(ascii: "/"))
        guard !text.contains(where: { $0 == plus || $0 == slash || $0 == UInt8(ascii: "=") }) else { return nil }
        let digits = text.map { $0 == UInt8(ascii: "-") ? plus : $0 == UInt8(ascii: "_") ? slash : $0 }
        let padded = Data(digits + repeatElement(UInt8(ascii: "="), count: -digits.count & 3))
        guard let bytes = Data(base64Encoded: padded), bytes.base64EncodedData() == padded else { return nil }
        self = bytes
    }
}
