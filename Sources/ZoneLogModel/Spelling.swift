package enum Spelling {
    /// A sentence naming the candidate that was probably meant, with a space before it, or nothing.
    package static func suggestion(for word: String, among candidates: [String]) -> String {
        let typed = Array(word.lowercased().drop { $0 == "-" }.prefix(40))
        let scored = candidates.map { candidate in
            let plain = Array(candidate.lowercased().drop { $0 == "-" })
            return (candidate, cost: typed.count > 1 && plain.starts(with: typed) ? 0 : distance(typed, plain))
        }
        guard let best = scored.min(by: { $0.cost < $1.cost }), best.cost <= min(2, typed.count - 1) else { return "" }
        return " Did you mean \(best.0)?"
    }

    /// The candidate that is a slip of the fingers away, if any.
    package static func nearMiss(_ word: String, among candidates: [String]) -> String? {
        guard (5...40).contains(word.utf8.count) else { return nil }
        return candidates.first {
            abs($0.utf8.count - word.utf8.count) <= 2 && distance(Array(word.lowercased()), Array($0.lowercased())) <= 2
        }
    }

    /// The fewest insertions, deletions and substitutions that turn one into the other.
    private static func distance(_ from: [Character], _ to: [Character]) -> Int {
        var costs = Array(0...to.count)
        for (row, character) in from.enumerated() {
            var next = [row + 1]
            for (column, other) in to.enumerated() {
                next.append(min(costs[column] + (character == other ? 0 : 1), costs[column + 1] + 1, next[column] + 1))
            }
            costs = next
        }
        return costs[to.count]
    }
}
