#if Benchmarks
import Foundation

/// A new device's wait against the length of history, on logarithmic axes.
struct WaitChart {
    let recordCount: Int
    let lengths: [Int]
    /// Each way in, with its seconds at each length.
    let lines: [(name: String, seconds: [Double])]

    private static let colours: [String] = ["#c2410c", "#1d4ed8", "#15803d"]
    private static let across: ClosedRange<Double> = 80...640
    private static let down: ClosedRange<Double> = 56...336

    /// The powers of ten that the waits lie between.
    private var decades: ClosedRange<Int> {
        let powers = lines.flatMap(\.seconds).map(log10)
        return Int((powers.min() ?? 0).rounded(.down))...Int((powers.max() ?? 0).rounded(.down)) + 1
    }

    var svg: String {
        var parts = [
            #"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 730 400" font-family="sans-serif" font-size="13">"#,
            ##"<rect width="730" height="400" fill="#fff"/>"##,
            label(
                "A new device's wait, for \(Report.readable(Double(recordCount), "records"))", 80, 28,
                #"font-size="16" font-weight="bold""#),
            label("Events in the zone's history", 360, 384, #"text-anchor="middle""#),
        ]
        for power in decades {
            let wait = pow(10, Double(power))
            parts.append(##"<path d="M80 \##(y(wait))H640" stroke="#ddd"/>"##)
            parts.append(label(Report.readable(wait, "s"), 70, y(wait) + 4, #"text-anchor="end""#))
        }
        for length in lengths {
            parts.append(label(Report.readable(Double(length), ""), x(length), 358, #"text-anchor="middle""#))
        }
        for (line, colour) in zip(lines, Self.colours) {
            let points = zip(lengths, line.seconds).map { (x: x($0), y: y($1)) }
            let path = points.map { "\($0.x),\($0.y)" }.joined(separator: " ")
            parts.append(#"<polyline points="\#(path)" fill="none" stroke="\#(colour)" stroke-width="2.5"/>"#)
            parts += points.map { #"<circle cx="\#($0.x)" cy="\#($0.y)" r="4" fill="\#(colour)"/>"# }
            guard let end = points.last, let wait = line.seconds.last else { continue }
            parts.append(label(line.name, end.x - 6, end.y - 12, #"text-anchor="end" fill="\#(colour)""#))
            parts.append(label(Report.readable(wait, "s"), end.x + 10, end.y + 4, #"fill="\#(colour)""#))
        }
        return (parts + ["</svg>\n"]).joined(separator: "\n")
    }

    private func label(_ text: String, _ x: Int, _ y: Int, _ style: String) -> String {
        #"<text x="\#(x)" y="\#(y)" \#(style)>\#(text)</text>"#
    }

    private func x(_ length: Int) -> Int {
        let share =
            log(Double(length) / Double(lengths[0])) / log(Double(lengths[lengths.count - 1]) / Double(lengths[0]))
        return Int(Self.across.lowerBound + share * (Self.across.upperBound - Self.across.lowerBound))
    }

    private func y(_ seconds: Double) -> Int {
        let share = (log10(seconds) - Double(decades.lowerBound)) / Double(decades.count - 1)
        return Int(Self.down.upperBound - share * (Self.down.upperBound - Self.down.lowerBound))
    }
}
#endif
