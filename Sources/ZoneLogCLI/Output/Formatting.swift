import Foundation
import ZoneLog

extension Int {
    /// With commas between thousands.
    var grouped: String {
        var digits = Array(String(self))
        for index in stride(from: digits.count - 3, to: 0, by: -3) { digits.insert(",", at: index) }
        return String(digits)
    }

    /// Such as "12.3 MB".
    var readableBytes: String {
        let scale = [(1e12, "TB"), (1e9, "GB"), (1e6, "MB"), (1e3, "kB")].first { Double(self) >= $0.0 }
        return scale.map { String(format: "%.1f", Double(self) / $0.0) + " " + $0.1 } ?? counting("byte")
    }

    /// Such as "1 record" or "2,000 records".
    func counting(_ noun: String, plural: String? = nil) -> String {
        "\(grouped) \(self == 1 ? noun : plural ?? noun + "s")"
    }
}

extension Duration {
    /// To three figures, in whichever unit suits.
    var readable: String {
        let seconds = self / .seconds(1)
        let (number, unit) =
            seconds >= 1 ? (seconds, "s") : seconds >= 1e-3 ? (seconds * 1e3, "ms") : (seconds * 1e6, "µs")
        return String(format: number >= 100 ? "%.0f" : number >= 10 ? "%.1f" : "%.2f", number) + " " + unit
    }
}

extension String {
    /// As one word of a shell command.
    var shellQuoted: String {
        let isPlain = !isEmpty && allSatisfy { $0.isASCII && ($0.isLetter || $0.isNumber || "/._-:@+".contains($0)) }
        if isPlain { return self }
        guard Names.escaped(self) != self else { return "'" + replacingOccurrences(of: "'", with: "'\\''") + "'" }
        return "$'" + utf8.map { String(format: "\\x%02x", $0) }.joined() + "'"
    }
}

extension Stamp {
    /// Such as "2024-03-01T09:00:00Z by ann on phone".
    var readable: String {
        "\(instant) by \(Names.escaped(user))" + (device.map { " on \(Names.escaped($0))" } ?? "")
    }
}

extension Value {
    /// As `description`, with nothing cut from text or lists.
    var inFull: String {
        if let string { return Names.quoted(string, maximumLength: .max) }
        if let list { return "[" + list.map(\.inFull).joined(separator: ", ") + "]" }
        guard let location else { return description }
        let readings = Location.readings.compactMap { name, path in location[keyPath: path].map { " \(name) \($0)" } }
        return description + readings.joined() + (location.timestamp.map { " at \(Value.date($0))" } ?? "")
    }
}

extension RecordChange {
    /// One row of a listing.
    var cells: [Columns.Cell] {
        switch self {
        case .saved(let record):
            let fields = record.fields.sorted { $0.key < $1.key }.map { "\($0.key): \($0.value)" }
            let parts = (record.parent.map { ["under \($0)"] } ?? []) + fields
            return [
                .init("saved", .green), .init(record.type, .cyan), .init(Names.escaped(id.name), .bold),
                .init(parts.joined(separator: ", ")),
            ]
        case .deleted(let deletion):
            return [
                .init("deleted", .red), .init(deletion.type, .cyan), .init(Names.escaped(id.name), .bold),
                .init(deletion.cause.map { "because \($0) was deleted" } ?? "", .dim),
            ]
        }
    }
}

extension ZoneID {
    func label(in database: Database) -> String {
        Names.escaped(name) + (database.scope == .shared ? " of \(Names.escaped(owner ?? ""))" : "")
    }
}
