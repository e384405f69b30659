/// Cuts a `.ckdb` file into tokens, skipping white space and comments.
struct SchemaLexer {
    struct Token {
        enum Kind {
            case word, quoted, symbol, end
        }

        let kind: Kind
        let text: String
        let line: Int
        let column: Int

        func error(_ problem: String) -> ZoneLogError {
            ZoneLogError(.invalidArguments, "Line \(line), column \(column): \(problem)")
        }
    }

    private var rest: Substring.UnicodeScalarView
    private var line: Int = 1
    private var column: Int = 1

    init(_ text: String) {
        rest = text[...].unicodeScalars
        if rest.first == "\u{FEFF}" { rest.removeFirst() }
    }

    mutating func next() throws(ZoneLogError) -> Token {
        try skipSpace()
        let (line, column) = (line, column)
        func token(_ kind: Token.Kind, _ text: String) -> Token {
            Token(kind: kind, text: text, line: line, column: column)
        }
        guard let first = rest.first else { return token(.end, "") }
        if Self.isInName(first) { return token(.word, take(while: Self.isInName)) }
        advance()
        guard first == "\"" else { return token(.symbol, String(first)) }
        let name = take { $0 != "\"" && $0 != "\n" && $0 != "\r" }
        guard rest.first == "\"" else { throw token(.quoted, name).error("This quote is not closed on its line.") }
        advance()
        return token(.quoted, name)
    }

    private static func isInName(_ scalar: Unicode.Scalar) -> Bool {
        scalar.properties.isAlphabetic || ("0"..."9").contains(scalar) || scalar == "_"
    }

    private mutating func skipSpace() throws(ZoneLogError) {
        while true {
            _ = take { $0.properties.isWhitespace }
            if rest.starts(with: "//".unicodeScalars) || rest.starts(with: "--".unicodeScalars) {
                _ = take { $0 != "\n" && $0 != "\r" }
                continue
            }
            guard rest.starts(with: "/*".unicodeScalars) else { return }
            let start = Token(kind: .symbol, text: "/*", line: line, column: column)
            advance(by: 2)
            while !rest.starts(with: "*/".unicodeScalars) {
                guard !rest.isEmpty else { throw start.error("This comment is never closed. End it with */.") }
                advance()
            }
            advance(by: 2)
        }
    }

    private mutating func take(while isWanted: (Unicode.Scalar) -> Bool) -> String {
        var taken = String.UnicodeScalarView()
        while let next = rest.first, isWanted(next) {
            taken.append(next)
            advance()
        }
        return String(taken)
    }

    private mutating func advance(by count: Int = 1) {
        for _ in 0..<count {
            let passed = rest.popFirst()
            (line, column) =
                passed == "\n" || (passed == "\r" && rest.first != "\n") ? (line + 1, 1) : (line, column + 1)
        }
    }
}
