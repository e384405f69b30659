import ZoneLog

/// A named value: a row for people, or a member of one line of JSON.
struct Fact {
    let name: String
    let text: String
    var number: Int?
    let note: String

    init(_ name: String, _ text: String, note: String = "") {
        self.name = name
        self.text = text
        self.note = note
    }

    init(_ name: String, _ number: Int, note: String = "") {
        self.init(name, number.grouped, note: note)
        self.number = number
    }
}

extension Output {
    func print(_ facts: [Fact]) throws {
        guard !isJSON else { return try printJSON(facts) }
        try table(facts.map { [.init($0.name, .bold), .init(Names.escaped($0.text)), .init($0.note, .dim)] })
    }

    /// What a command did: a sentence, or with `--json` its figures.
    func report(_ sentence: String, _ facts: Fact...) throws {
        try isJSON ? printJSON(facts) : line(sentence)
    }

    private func printJSON(_ facts: [Fact]) throws {
        try jsonLine { json in
            for fact in facts {
                if let number = fact.number {
                    json.member(fact.name, number)
                } else {
                    json.member(fact.name, fact.text)
                }
            }
        }
    }
}
