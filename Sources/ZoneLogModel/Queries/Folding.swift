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

    static func withComposed<Output>(_ text: ByteView, _ body: (ByteView) throws -> Output) rethrows -> Output {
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

extension Unicode.GeneralCategory {
    fileprivate var isMark: Bool { self == .nonspacingMark || self == .spacingMark || self == .enclosingMark }
}
