import Foundation
import ZoneLogBytes

/// Cuts text into what a search sees, without case or accents.
///
/// Where a script has no spaces, nothing tells where a word ends. So text is cut into parts, and a search looks for
/// parts that touch: "iPhone用の🍐" is `iphone`, `用` and `の`, each touching the last, and then `🍐`.
package enum Words {
    /// A run of letters and digits, one character of a script without spaces, or one emoji.
    struct Part {
        var bytes: ByteString
        let touchesPrevious: Bool
    }

    private static let stopWords: Set<UInt64> = Set(
        """
        a an and are as at be but by for if in into is it no not of on or such that the their then there these they \
        this to was will with
        """.split(separator: " ").map { String($0).withView(packed) })

    /// The words that a search for this text looks for. Each gives itself when cut again.
    package static func of(_ text: String) -> [String] {
        phrases(in: text).map { $0.map { $0.withView(\.string) }.joined() }
    }

    /// Each word of a search, as its parts.
    static func phrases(in text: String) -> [[ByteString]] {
        var phrases: [[ByteString]] = []
        text.withView { text in
            guard !text.isASCII else { return forEachWord(inASCII: text) { phrases.append([ByteString($0)]) } }
            for part in parts(of: text) {
                if !part.touchesPrevious { phrases.append([]) }
                phrases[phrases.count - 1].append(part.bytes)
            }
            phrases.removeAll { $0.count == 1 && $0[0].withView(isStopWord) }
        }
        return phrases
    }

    /// What an index lists a text under: each part, and each two that touch.
    package static func forEachTerm(in text: ByteView, _ body: (ByteView) throws -> Void) rethrows {
        guard !text.isASCII else { return try forEachWord(inASCII: text, body) }
        var previous = ByteString()
        for part in parts(of: text) {
            if !part.bytes.withView(isStopWord) { try part.bytes.withView(body) }
            if part.touchesPrevious { try term(for: [previous, part.bytes]).withView(body) }
            previous = part.bytes
        }
    }

    /// - Parameter parts: One, or two that touch.
    static func term(for parts: ArraySlice<ByteString>) -> ByteString {
        parts.dropFirst().reduce(parts.first ?? []) { $0 + [1] + $1 }
    }

    static func forEachWord(inASCII text: ByteView, _ body: (ByteView) throws -> Void) rethrows {
        var plain = ByteString(capacity: text.count)
        plain.append(text) { plainByte($0) }
        try plain.withView { plain in
            try plain.forEachPart(separatedBy: 0) { word in if !isStopWord(word) { try body(word) } }
        }
    }

    static func parts(of text: ByteView) -> [Part] {
        var parts: [Part] = []
        var (isInRun, touches, followsSyllable) = (false, false, false)
        func extendRun(with bytes: (inout ByteString) -> Void) {
            if !isInRun { parts.append(Part(bytes: [], touchesPrevious: touches)) }
            bytes(&parts[parts.count - 1].bytes)
            (isInRun, touches) = (true, true)
        }
        for character in Folding.decomposed(text).withUsualWidths {
            guard let first = character.unicodeScalars.first else { continue }
            // Not `asciiValue`, which normalizes the character, and so is quadratic in its marks.
            if character.utf8.count == 1 {
                let byte = plainByte(UInt8(first.value))
                if byte == 0 { (isInRun, touches) = (false, false) } else { extendRun { $0.byte(byte) } }
            } else if let emoji = character.emoji {
                parts.append(Part(bytes: emoji.withView(ByteString.init), touchesPrevious: false))
                (isInRun, touches) = (false, false)
            } else if first.isWrittenWithoutSpaces {
                // The dot counts only between letters, since a word's last syllable may or may not have one.
                if followsSyllable && touches { parts.append(Part(bytes: [0xE0, 0xBC, 0x8B], touchesPrevious: true)) }
                let letters = character.unicodeScalars.filter { $0.isInWord && !Folding.isAccent($0) }
                parts.append(Part(bytes: String(letters).withView(ByteString.init), touchesPrevious: touches))
                (isInRun, touches) = (false, true)
            } else if isInRun || !(first.endsTibetanSyllable || first.properties.isDefaultIgnorableCodePoint) {
                for scalar in plainScalars(of: character.unicodeScalars) {
                    if scalar.isInWord {
                        extendRun { $0.append(String(scalar)) }
                    } else {
                        (isInRun, touches) = (false, false)
                    }
                }
            }
            followsSyllable = first.endsTibetanSyllable || (followsSyllable && first == "\u{200B}")
        }
        return parts
    }

    /// The words as the first release cut them, which its cursors still go by.
    static func runsOfLetters(in text: String) -> [String] {
        plainScalars(of: text.withView(Folding.decomposed).unicodeScalars).split { !$0.isInWord }
            .map { String(String.UnicodeScalarView($0)) }.filter { !$0.withView(isStopWord) }
    }

    private static func plainScalars(of scalars: String.UnicodeScalarView) -> [Unicode.Scalar] {
        scalars.flatMap { Folding.fold($0).unicodeScalars }.compactMap(Folding.unaccented)
    }

    /// An ASCII letter in lower case, a digit, or else 0.
    @inline(__always) private static func plainByte(_ byte: UInt8) -> UInt8 {
        (97...122).contains(byte | 0x20) ? byte | 0x20 : (48...57).contains(byte) ? byte : 0
    }

    private static func isStopWord(_ word: ByteView) -> Bool {
        word.count <= 5 && stopWords.contains(packed(word))
    }

    private static func packed(_ word: ByteView) -> UInt64 {
        word.buffer.reduce(0) { $0 << 8 | UInt64($1) }
    }
}

extension [Value] {
    /// As the text of one search. Nil unless all are strings.
    package var searchText: String? {
        allSatisfy { $0.string != nil } ? compactMap(\.string).joined(separator: " ") : nil
    }
}
