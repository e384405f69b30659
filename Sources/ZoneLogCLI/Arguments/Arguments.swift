import Foundation
import ZoneLog
import ZoneLogBytes
import ZoneLogWire

/// A command line that fits its command: every option is known, and the operands are all there.
struct Arguments {
    let command: Command
    private(set) var operands: [String] = []
    /// The store that it has opened as a cluster's node, if any.
    let node: Locked<Store?> = Locked(nil)
    private var values: [String: [String]] = [:]

    init(parsing words: ArraySlice<String>, for command: Command) throws {
        self.command = command
        var words = words
        while let word = words.popFirst() {
            if word == "--" {
                operands += words
                break
            }
            if word.hasPrefix("-") && word != "-" { try takeOption(word, from: &words) } else { operands.append(word) }
        }

        let required = command.operands.filter { !$0.hasPrefix("[") }
        if operands.count < required.count { throw error("\(command.name) needs \(required[operands.count]).") }
        if operands.count > command.operands.count && command.operands.last?.contains("…") != true {
            throw error("\(Names.quoted(operands[command.operands.count])) is one argument too many.")
        }
    }

    private mutating func takeOption(_ word: String, from words: inout ArraySlice<String>) throws {
        let parts = word.split(separator: "=", maxSplits: 1, omittingEmptySubsequences: false).map(String.init)
        guard let option = command.allOptions.first(where: { $0.name == parts[0] }) else {
            let suggestion = Spelling.suggestion(for: parts[0], among: command.allOptions.map(\.name) + ["--help"])
            throw error("\(command.name) has no option \(Names.quoted(parts[0])).\(suggestion)")
        }
        guard values[option.name] == nil || option.repeats else { throw error("\(option.name) is given twice.") }
        guard let placeholder = option.value else {
            guard parts.count == 1 else { throw error("\(option.name) takes no value.") }
            values[option.name] = [""]
            return
        }
        let isNextAnOption = command.allOptions.contains { $0.name == words.first }
        guard let value = parts.count == 2 ? parts[1] : isNextAnOption ? nil : words.popFirst() else {
            throw error("\(option.name) needs a value: \(option.name) \(placeholder).")
        }
        values[option.name, default: []].append(value)
    }

    func error(_ message: String) -> UsageError {
        UsageError(message: message, command: command.name)
    }

    func operand(_ index: Int) -> String? {
        operands.indices.contains(index) ? operands[index] : nil
    }

    subscript(option: Option) -> String? { values[option.name]?.first }

    func all(_ option: Option) -> [String] { values[option.name] ?? [] }

    func has(_ option: Option) -> Bool { self[option] != nil }

    func list(_ option: Option) -> [String]? {
        self[option].map { $0.split { $0 == "," || $0 == " " }.map(String.init) }
    }

    func requireAtMostOne(of options: [Option]) throws {
        guard options.count(where: has) > 1, let last = options.last else { return }
        throw error("Give only one of \(options.dropLast().map(\.name).joined(separator: ", ")) and \(last.name).")
    }

    /// - Parameter wanted: What the option takes, for the error if `parse` returns nil.
    func value<Parsed>(of option: Option, wanting wanted: String, _ parse: (String) -> Parsed?) throws -> Parsed? {
        guard let text = self[option] else { return nil }
        if let parsed = parse(text) { return parsed }
        throw error("\(option.name) takes \(wanted), not \(Names.quoted(text)).")
    }

    func count(_ option: Option) throws -> Int? {
        try value(of: option, wanting: "a whole number of 1 or more") { Int($0).flatMap { $0 > 0 ? $0 : nil } }
    }

    /// In bytes.
    func size(_ option: Option) throws -> Int? {
        try value(of: option, wanting: "a size such as 500M or 2T") { text in
            let shift = text.last.flatMap { ["K": 10, "M": 20, "G": 30, "T": 40][$0.uppercased()] } ?? 0
            let number = Int(shift == 0 ? text[...] : text.dropLast()) ?? 0
            return (1...Int.max >> shift).contains(number) ? number << shift : nil
        }
    }

    func url(_ text: String, for option: Option) throws -> URL {
        guard let url = URL(string: text), url.scheme == "http" || url.scheme == "https", url.host() != nil,
            url.port ?? 0 <= 65_535
        else {
            // It may hold a secret, so it is not repeated.
            throw error("\(option.name) takes a URL that starts with https:// or http://.")
        }
        return url
    }

    /// There is no unit `m`: whoever meant months by it would lose their history.
    func duration(_ option: Option) throws -> Duration? {
        try value(of: option, wanting: "a whole number and s, min, h or d, such as 90d, from 1s to 36500d") { text in
            let digits = text.prefix { $0.isASCII && $0.isNumber }
            guard let unit = ["s": 1, "min": 60, "h": 3_600, "d": 86_400][String(text[digits.endIndex...])],
                let count = Int(digits), (1...36_500 * 86_400 / unit).contains(count)
            else { return nil }
            return .seconds(count * unit)
        }
    }

    func token(_ option: Option) throws -> ChangeToken? {
        try self[option].map { try ChangeToken($0) }
    }

    func point(_ option: Option) throws -> Point? {
        try self[option].map { try point($0, for: option.name) }
    }

    /// Also notes a sequence number at which none of the zone's commits ends.
    func point(_ option: Option, in zone: Zone) throws -> Point? {
        let point = try point(option)
        RoundingNote.print(for: point, as: option.name, in: zone)
        return point
    }

    /// A token starts with a letter, a sequence number is all digits, and anything else has to be a time.
    func point(_ text: String, for role: String) throws -> Point {
        // A time is a point in every zone at once, and this one is after any commit, whatever its writer's clock said.
        if text == "now" { return .time(.distantFuture) }
        if text.first?.isLetter == true && text.count > 20 { return .token(try ChangeToken(text)) }
        // As they are printed too: #1234 and 1,234.
        let isGrouped = text.wholeMatch(of: /#?\d{1,3}(,\d{3})+|#\d+/) != nil
        if let sequence = Int(isGrouped ? text.filter(\.isNumber) : text), sequence >= 0 { return .sequence(sequence) }
        if let instant = Instant(iso8601: text) { return .time(instant.date) }
        throw error(
            "\(role) takes a token, a sequence number, now, or a date or time such as 2024-03-01T09:00, "
                + "not \(Names.quoted(text)).")
    }

    /// From the fourth operand and `--arg`.
    func filter() throws -> Filter {
        let values = try all(.argument).enumerated().map { index, json in
            do { return try Value(json: Data(json.utf8), zone: zoneID()) } catch var error as ZoneLogError {
                error.message = "In --arg number \(index + 1): \(error.message)"
                throw error
            }
        }
        return try Filter(operand(3) ?? "TRUEPREDICATE", arguments: values)
    }
}

/// A mistake in the command line, which exits with 2.
struct UsageError: Error {
    let message: String
    /// The command whose help would put it right.
    var command: String?
}
