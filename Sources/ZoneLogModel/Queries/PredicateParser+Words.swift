/// The spellings of word search. Those that test `allTokens` as a list are left for `Query.resolved`, since a type may
/// have a list of that name.
extension PredicateParser {
    /// After the word `tokenize`, as in `ALL tokenize(%@, 'Cdl') IN allTokens`.
    mutating func tokenized() throws(ZoneLogError) -> Operand {
        let start = column
        try expect("(")
        let text = try operand(inList: true).text
        // The options ask to ignore case and accents, which word search always does.
        let options = try take(",") ? operand(inList: true).text : ""
        guard let text, options != nil else {
            throw .query("tokenize takes strings. Write ALL tokenize(%@, 'Cdl') IN allTokens.", column: start)
        }
        try expect(")")
        return .words(text)
    }

    /// Nil if the comparison is no word search.
    static func wordSearch(_ left: Operand, _ comparator: Operator, _ right: Operand, quantifier: Quantifier?)
        -> Filter?
    {
        let (subject, words) = left.isSearchable ? (left, right) : (right, left)
        guard subject.isSearchable, let text = words.text else { return nil }
        var key: QueryKey?
        if case .key(let name) = subject { key = name }
        switch (comparator, left.isSearchable) {
        case (.tokenMatches, true):
            return .allWords(of: text, in: key)
        case (.contains, true), (.oneOf, false):
            if let key, case .values = words {
                guard quantifier == .all, case .searchableWords = key.fallback else { return nil }
            }
            return quantifier == .all ? .allWords(of: text, in: key) : .anyWord(of: text, in: key)
        default:
            return nil
        }
    }
}

extension PredicateParser.Operand {
    fileprivate var isSearchable: Bool {
        switch self {
        case .key, .wholeRecord: true
        case .values, .words: false
        }
    }

    /// Nil unless it is only strings.
    fileprivate var text: String? {
        switch self {
        case .words(let text): text
        case .values(let values, _): values.searchText
        case .key, .wholeRecord: nil
        }
    }
}
