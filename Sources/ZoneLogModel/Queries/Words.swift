import Foundation
import ZoneLogBytes

/// The words that a search sees: runs of letters and digits, without case or accents.
package enum Words {
    private static let stopWords: Set<UInt64> = Set(
        """
        a an and are as at be but by for if in into is it no not of on or such that the their then there these they \
        this to was will with
        """.split(separator: " ").map { String($0).withView(packed) })

    /// Latin, Greek and Cyrillic accents, and the vowel points that Hebrew and Arabic usually leave out.
    private static let accents: [ClosedRange<UInt32>] = [0x300...0x36F, 0x591...0x5C7, 0x610...0x670]
    /// Letters whose accent Unicode does not split off.
    private static let unstruck: [Unicode.Scalar: String] = ["ł": "l", "ø": "o", "đ": "d", "ħ": "h"]

    package static func of(_ text: String) -> [String] {
        var words: [String] = []
        text.withView { forEach(in: $0) { words.append($0.string) } }
        return words
    }

    package static func forEach(in text: ByteView, _ body: (ByteView) throws -> Void) rethrows {
        var plain = ByteString(capacity: text.count)
        if text.isASCII {
            plain.append(text) { (97...122).contains($0 | 0x20) ? $0 | 0x20 : (48...57).contains($0) ? $0 : 0 }
        } else {
            let folded = Folding.normalized(text, by: \.decomposedStringWithCanonicalMapping).unicodeScalars.map(
                Folding.fold
            ).joined()
            for scalar in folded.unicodeScalars
            where !accents.contains(where: {
                $0.contains(scalar.value) && scalar.properties.generalCategory == .nonspacingMark
            }) {
                plain.append(isInWord(scalar) ? unstruck[scalar] ?? String(scalar) : "\0")
            }
        }
        try plain.withView { plain in
            try plain.forEachPart(separatedBy: 0) { word in
                if word.count > 5 || !stopWords.contains(packed(word)) { try body(word) }
            }
        }
    }

    private static func isInWord(_ scalar: Unicode.Scalar) -> Bool {
        switch scalar.properties.generalCategory {
        case .uppercaseLetter, .lowercaseLetter, .titlecaseLetter, .modifierLetter, .otherLetter, .decimalNumber,
            .letterNumber, .otherNumber, .spacingMark:
            true
        case .nonspacingMark: !scalar.properties.isVariationSelector
        default: false
        }
    }

    private static func packed(_ word: ByteView) -> UInt64 {
        word.buffer.reduce(0) { $0 << 8 | UInt64($1) }
    }
}
