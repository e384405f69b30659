/// Reads the part of `NSPredicate`'s format that CloudKit takes. `docs/queries.md` lists it.
struct PredicateParser {
    /// One side of a comparison.
    enum Operand {
        case key(QueryKey)
        case values([Value], isList: Bool)
        case wholeRecord
        /// The text in `tokenize`.
        case words(String)
    }

    private var tokens: ArraySlice<PredicateLexer.Token>
    private var arguments: ArraySlice<Value>

    private static let maximumBytes: Int = 64 << 10
    private static let maximumDepth: Int = 64
    private static let operatorWords: Set<String> = ["IN", "CONTAINS", "BEGINSWITH", "BETWEEN", "TOKENMATCHES"]

    init(_ predicate: String, arguments: [Value]) throws(ZoneLogError) {
        guard predicate.utf8.count <= Self.maximumBytes else {
            throw .query(
                "The predicate has more than \(Self.maximumBytes) bytes. Pass long values and lists as arguments.",
                code: .limitExceeded)
        }
        (tokens, self.arguments) = (try PredicateLexer.tokens(of: predicate)[...], arguments[...])
    }

    static func parse(_ predicate: String, arguments: [Value]) throws(ZoneLogError) -> Filter {
        var parser = try PredicateParser(predicate, arguments: arguments)
        let filter = try parser.conjunction(depth: 0)
        guard parser.next == .end else { throw parser.unexpected(wanting: "AND or the end") }
        guard parser.arguments.isEmpty else {
            throw parser.error(
                "There are more arguments than placeholders. Remove \(parser.arguments.count), or add a %@ for each.")
        }
        return filter
    }

    var next: PredicateLexer.Kind { tokens.first?.kind ?? .end }
    var column: Int { tokens.first?.column ?? 1 }

    /// Takes the next token if it is one of these symbols, or one of these keywords in any letter case.
    mutating func take(_ options: String...) -> Bool {
        switch next {
        case .symbol(let text) where options.contains(text): break
        case .word(let text) where options.contains(text.uppercased()): break
        default: return false
        }
        tokens.removeFirst()
        return true
    }

    mutating func expect(_ symbol: String) throws(ZoneLogError) {
        guard take(symbol) else { throw unexpected(wanting: "\"\(symbol)\"") }
    }

    func error(_ problem: String) -> ZoneLogError {
        .query(problem, column: column)
    }

    func unexpected(wanting wanted: String) -> ZoneLogError {
        let found =
            switch next {
            case .word(let text), .key(let text), .symbol(let text): Names.quoted(text)
            case .literal(let value): value.description
            case .placeholder(let letter): "%\(letter)"
            case .end: "the end"
            }
        return error("Expected \(wanted), and found \(found).")
    }

    private mutating func conjunction(depth: Int) throws(ZoneLogError) -> Filter {
        var filter = try term(depth: depth)
        while take("AND", "&&") { filter.tests += try term(depth: depth).tests }
        let start = column
        if take("OR", "||") {
            throw .query(
                "OR is not supported. For one key write k IN {a, b}, and otherwise run two queries and merge them.",
                column: start)
        }
        return filter
    }

    func require(depth: Int) throws(ZoneLogError) {
        guard depth > Self.maximumDepth else { return }
        throw .query(
            "The predicate nests more than \(Self.maximumDepth) deep. Remove parentheses.", column: column,
            code: .limitExceeded)
    }

    private mutating func term(depth: Int) throws(ZoneLogError) -> Filter {
        let start = column
        try require(depth: depth)
        if take("NOT", "!") {
            let negated = !(try term(depth: depth + 1))
            if case .refused(let problem) = negated.tests.first?.condition { throw .query(problem, column: start) }
            return negated
        }
        if take("(") {
            let inner = try conjunction(depth: depth + 1)
            try expect(")")
            return inner
        }
        if take("TRUEPREDICATE") { return .everything }
        if take("FALSEPREDICATE") { return .nothing }
        var filter = try takeFunction("DISTANCETOLOCATION", before: ":") ? distance() : comparison()
        for index in filter.tests.indices { filter.tests[index].column = start }
        return filter
    }

    /// Whether the next word is this keyword, and is followed by an operand. Otherwise it is a key of that name.
    mutating func takeQuantifier(_ options: String...) -> Bool {
        guard case .word(let text) = next, options.contains(text.uppercased()) else { return false }
        switch tokens.dropFirst().first?.kind {
        case .symbol(let symbol) where symbol != "{" && symbol != "$": return false
        case .word(let word) where Self.operatorWords.contains(word.uppercased()): return false
        default: return take(text.uppercased())
        }
    }

    /// Whether the next word is this function's name, and the symbol follows. Otherwise it is a key of that name.
    private mutating func takeFunction(_ name: String, before symbol: String) -> Bool {
        tokens.dropFirst().first?.kind == .symbol(symbol) && take(name)
    }

    mutating func takeWord() -> String? {
        guard case .word(let text) = next else { return nil }
        tokens.removeFirst()
        return text
    }

    /// Whether the next token is a word that is no value.
    var isAtKey: Bool {
        switch next {
        case .key: true
        case .word(let text): !["TRUE", "YES", "FALSE", "NO"].contains(text.uppercased())
        default: false
        }
    }

    /// - Returns: Also whether it came after `#`.
    mutating func takeKey() -> (name: String, isMarked: Bool)? {
        guard case .key(let name) = next else { return takeWord().map { ($0, false) } }
        tokens.removeFirst()
        return (name, true)
    }

    /// - Parameter inList: Whether it is within braces or `tokenize`, which do not nest.
    mutating func operand(inList: Bool = false) throws(ZoneLogError) -> Operand {
        if take("SELF") {
            let start = column
            guard take(".") else { return .wholeRecord }
            guard let name = takeWord() else { throw unexpected(wanting: "a key") }
            return try key(named: next == .symbol(".") ? name + "." : name, column: start)
        }
        if !inList, takeFunction("TOKENIZE", before: "(") { return try tokenized() }
        if !inList, take("{") {
            var members: [Value] = []
            while !take("}") {
                if !members.isEmpty { try expect(",") }
                guard next != .symbol("{"), case .values(let value, isList: false) = try operand(inList: true) else {
                    throw error("A list holds single values. Put text in quotes.")
                }
                members += value
            }
            return .values(members, isList: true)
        }
        if take("TRUE", "YES") { return .values([1], isList: false) }
        if take("FALSE", "NO") { return .values([0], isList: false) }
        let start = column
        if take("NIL", "NULL") {
            throw .query(
                "There is no test for a missing field. Store a value that means none, and test for that.", column: start
            )
        }
        switch next {
        case .literal(let value):
            tokens.removeFirst()
            return .values([value], isList: false)
        case .word(let name), .key(let name):
            tokens.removeFirst()
            return try key(named: next == .symbol(".") ? name + "." : name, column: start)
        case .placeholder(let letter):
            guard let value = arguments.popFirst() else {
                throw error("There is no argument for this placeholder. Pass one for each.")
            }
            tokens.removeFirst()
            return try operand(for: letter, value, column: start)
        case .symbol, .end:
            throw unexpected(wanting: "a key or a value")
        }
    }

    private func operand(for letter: Unicode.Scalar, _ value: Value, column: Int) throws(ZoneLogError) -> Operand {
        if letter == "K" {
            guard let name = value.string else {
                throw .query("%K takes a key's name, not \(value). Write %@ for a value.", column: column)
            }
            return try key(named: name, column: column)
        }
        guard letter == "@" || value.int64 != nil || (letter == "f" && value.double != nil) else {
            throw .query(
                "%\(letter) takes a \(letter == "f" ? "" : "whole ")number, not \(value). Write %@.", column: column)
        }
        return .values(value.list.map(Array.init) ?? [value], isList: value.list != nil)
    }

    private func key(named name: String, column: Int) throws(ZoneLogError) -> Operand {
        guard !name.contains(".") else {
            throw .query(
                "Key paths are not supported. Test a field of this record, or query the other record first.",
                column: column)
        }
        return .key(QueryKey(name))
    }
}
