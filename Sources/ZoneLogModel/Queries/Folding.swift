import Foundation
import ZoneLogBytes

/// Text without its case or the way its characters are composed.
package enum Folding {
    /// Changes whenever the folding might: with our rules, or with the Unicode tables of the Swift runtime, each
    /// version of which has added to the ranges below.
    package static let version: Int = {
        let ages = [0x2FF0...0x2FFF, 0x1F000...0x1FBFF as ClosedRange<UInt32>].joined().compactMap {
            Unicode.Scalar($0)?.properties.age
        }
        return 1 << 16 | (ages.map { $0.major << 8 | $0.minor }.max() ?? 0)
    }()

    package static func withComposed<Output>(_ text: ByteView, _ body: (ByteView) throws -> Output) rethrows -> Output {
        try text.isASCII ? body(text) : normalized(text, by: \.precomposedStringWithCanonicalMapping).withView(body)
    }

    /// Folds each character of the composed text by itself, so that a prefix folds to a prefix.
    package static func append(_ text: ByteView, to output: inout ByteString) {
        guard !text.isASCII else { return output.append(text) { (65...90).contains($0) ? $0 | 0x20 : $0 } }
        for scalar in normalized(text, by: \.precomposedStringWithCanonicalMapping).unicodeScalars {
            output.append(fold(scalar))
        }
    }

    /// Normalizing a run of combining marks takes time that grows with its square, so one longer than any language
    /// has is taken in pieces.
    static func normalized(_ text: ByteView, by normalize: (String) -> String) -> String {
        let scalars = text.string.unicodeScalars
        var (result, start, runLength) = ("", scalars.startIndex, 0)
        for index in scalars.indices {
            let scalar = scalars[index]
            runLength = scalar.value >= 0x300 && scalar.properties.generalCategory.isMark ? runLength + 1 : 0
            guard runLength > 30 else { continue }
            result += normalize(String(scalars[start..<index]))
            (start, runLength) = (index, 1)
        }
        return result + normalize(String(scalars[start...]))
    }

    /// Going through upper case joins ß with ss, and ς with σ. It would also join the dotless ı with i.
    static func fold(_ scalar: Unicode.Scalar) -> String {
        guard scalar.properties.changesWhenCaseMapped, scalar != "ı" else { return String(scalar) }
        let upper = scalar.properties.lowercaseMapping.unicodeScalars.flatMap(
            \.properties.uppercaseMapping.unicodeScalars)
        return upper.map(\.properties.lowercaseMapping).joined()
    }
}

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

extension Unicode.GeneralCategory {
    fileprivate var isMark: Bool { self == .nonspacingMark || self == .spacingMark || self == .enclosingMark }
}
