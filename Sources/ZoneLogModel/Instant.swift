import Foundation

/// The time of a commit, in whole microseconds since 1970.
package struct Instant: Hashable, Comparable, Sendable {
    package let microseconds: Int64

    /// The years 1 to 9999, in seconds since 1970: what ISO 8601 can write.
    private static let calendarRange: Range<Double> = -62_135_596_800..<253_402_300_800

    package init(microseconds: Int64) {
        self.microseconds = microseconds
    }

    /// Nil outside the years 1 to 9999.
    package init?(_ date: Date) {
        guard Self.calendarRange.contains(date.timeIntervalSince1970) else { return nil }
        let sinceReference = Int64((date.timeIntervalSinceReferenceDate * 1e6).rounded())
        microseconds = sinceReference + Self.referenceMicroseconds
    }

    package var date: Date {
        Date(timeIntervalSinceReferenceDate: Double(microseconds &- Self.referenceMicroseconds) / 1e6)
    }

    /// `Date` counts from 2001, and is most exact when converted from there.
    private static var referenceMicroseconds: Int64 { 978_307_200_000_000 }

    package static func < (left: Instant, right: Instant) -> Bool { left.microseconds < right.microseconds }
}

extension Instant: CustomStringConvertible {
    /// ISO 8601 in UTC, with as many digits of a fraction as it takes to name this instant.
    package var description: String {
        let fraction = (microseconds % 1_000_000 + 1_000_000) % 1_000_000
        var seconds = time_t((microseconds &- fraction) / 1_000_000)
        var parts = tm()
        gmtime_r(&seconds, &parts)
        func digits(_ number: some BinaryInteger, _ width: Int) -> String {
            String(repeating: "0", count: max(0, width - String(number).count)) + String(number)
        }
        let day = "\(digits(parts.tm_year + 1900, 4))-\(digits(parts.tm_mon + 1, 2))-\(digits(parts.tm_mday, 2))"
        let time = "\(digits(parts.tm_hour, 2)):\(digits(parts.tm_min, 2)):\(digits(parts.tm_sec, 2))"
        if fraction == 0 { return "\(day)T\(time)Z" }
        return "\(day)T\(time).\(fraction % 1_000 == 0 ? digits(fraction / 1_000, 3) : digits(fraction, 6))Z"
    }

    /// Reads an ISO 8601 date, or a date and time, which is UTC unless it gives an offset.
    package init?(iso8601 text: String) {
        var rest = Array(text.utf8)[...]
        func skip(_ options: String) -> Bool {
            guard let next = rest.first, options.utf8.contains(next) else { return false }
            rest.removeFirst()
            return true
        }
        func number(digits: Int, in range: ClosedRange<Int32>) -> Int32? {
            let taken = rest.prefix(digits)
            guard taken.count == digits, taken.allSatisfy({ (48...57).contains($0) }) else { return nil }
            rest.removeFirst(digits)
            let value = taken.reduce(Int32(0)) { $0 * 10 + Int32($1 - 48) }
            return range.contains(value) ? value : nil
        }

        var parts = tm()
        var (fraction, offset): (Int64, Int32) = (0, 0)
        guard let year = number(digits: 4, in: 1...9999), skip("-"), let month = number(digits: 2, in: 1...12),
            skip("-"), let day = number(digits: 2, in: 1...31)
        else { return nil }
        (parts.tm_year, parts.tm_mon, parts.tm_mday) = (year - 1900, month - 1, day)
        if skip("Tt ") {
            guard let hour = number(digits: 2, in: 0...23), skip(":"), let minute = number(digits: 2, in: 0...59),
                let second = skip(":") ? number(digits: 2, in: 0...59) : 0
            else { return nil }
            (parts.tm_hour, parts.tm_min, parts.tm_sec) = (hour, minute, second)
            if skip(".,") {
                var scale: Int64 = 1_000_000
                while let digit = number(digits: 1, in: 0...9) {
                    scale /= 10
                    fraction += Int64(digit) * scale
                }
                guard scale < 1_000_000 else { return nil }
            }
            let sign: Int32 = skip("+") ? 1 : skip("-") ? -1 : 0
            if sign == 0 {
                _ = skip("Zz")
            } else {
                guard let hours = number(digits: 2, in: 0...23),
                    let minutes = skip(":") || !rest.isEmpty ? number(digits: 2, in: 0...59) : 0
                else { return nil }
                offset = sign * (hours * 3_600 + minutes * 60)
            }
        }
        // timegm carries February 30 over into March, which shows that the day does not exist.
        let seconds = timegm(&parts)
        guard rest.isEmpty, parts.tm_mday == day else { return nil }
        microseconds = (Int64(seconds) - Int64(offset)) * 1_000_000 + fraction
    }
}
