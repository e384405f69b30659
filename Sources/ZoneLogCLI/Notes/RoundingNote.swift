import ZoneLog

/// Says when a sequence number means an earlier event. `log` and `blame` number events, but a point ends a commit.
enum RoundingNote {
    /// - Parameter role: The option or operand that gave the point.
    static func print(for point: Point?, as role: String, in zone: Zone) {
        guard case .sequence(let sequence) = point else { return }
        // If the zone cannot be read, the command itself is about to say so.
        print(try? zone.rounding(of: sequence), of: point, as: role)
    }

    static func print(_ rounding: Rounding?, of point: Point?, as role: String) {
        guard let rounding, case .sequence(let sequence) = point else { return }
        switch rounding {
        case .insideCommit(let events):
            StandardError.note(
                "\(role) \(sequence) is inside the commit of events \(events.lowerBound) to \(events.upperBound), "
                    + "so it means \(events.lowerBound - 1), before that commit. "
                    + "The point that includes it is \(events.upperBound).")
        case .pastEnd(let end):
            let advice = date(spelledBy: sequence).map { " For a date, write \($0)." } ?? ""
            StandardError.note(
                "\(role) \(sequence) is past the zone's end, so it means \(end), the last event.\(advice)")
        }
    }

    /// Such as 2023-06-13 for 20230613.
    private static func date(spelledBy number: Int) -> String? {
        let digits = String(number)
        let text = "\(digits.prefix(4))-\(digits.dropFirst(4).prefix(2))-\(digits.suffix(2))"
        return digits.count == 8 && Instant(iso8601: text) != nil ? text : nil
    }
}
