#if Benchmarks
import Foundation

/// Prints each result as it comes, as a row of a table or a line of JSON.
final class Report {
    enum Target {
        case atLeast(Double)
        case atMost(Double)

        func isMet(by ratio: Double) -> Bool {
            switch self {
            case .atLeast(let floor): ratio >= floor
            case .atMost(let ceiling): ratio <= ceiling
            }
        }

        var text: String {
            switch self {
            case .atLeast(let floor): String(format: "≥ %g", floor)
            case .atMost(let ceiling): String(format: "≤ %g", ceiling)
            }
        }
    }

    private struct Line: Encodable {
        let name: String
        let ratio: Double?
        let value: Double
        let baseline: Double?
        let unit: String
        let target: String?
        let met: Bool?
    }

    private let asJSON: Bool
    private var lines: [Line] = []

    init(asJSON: Bool) {
        self.asJSON = asJSON
    }

    func add(_ name: String, _ value: Double, _ baseline: Double? = nil, unit: String, target: Target? = nil) {
        let ratio = baseline.map { value / max($0, .leastNormalMagnitude) }
        let line = Line(
            name: name, ratio: ratio, value: value, baseline: baseline, unit: unit, target: target?.text,
            met: ratio.flatMap { target?.isMet(by: $0) })
        Status.clear()
        if asJSON {
            let encoder = JSONEncoder()
            encoder.outputFormatting = [.sortedKeys, .withoutEscapingSlashes]
            encoder.nonConformingFloatEncodingStrategy = .convertToString(
                positiveInfinity: "inf", negativeInfinity: "-inf", nan: "nan")
            emit(String(decoding: (try? encoder.encode(line)) ?? Data(), as: UTF8.self))
        } else {
            if lines.isEmpty { row("name", "ratio", "target", "ZoneLog", "baseline") }
            row(
                name, ratio.map { String(format: "%.2f", $0) } ?? "",
                (line.target ?? "") + (line.met == false ? " MISSED" : ""),
                Self.readable(value, unit), baseline.map { Self.readable($0, unit) } ?? "")
        }
        lines.append(line)
    }

    /// For two contenders that each handled `count` things.
    func addRates(_ name: String, count: Int, _ seconds: [Double], unit: String, atLeast floor: Double) {
        add(name, Double(count) / seconds[0], Double(count) / seconds[1], unit: unit, target: .atLeast(floor))
    }

    func finish() {
        Status.clear()
        let judged = lines.compactMap(\.met)
        guard !asJSON, !judged.isEmpty else { return }
        emit("\nEvery answer agreed, and \(judged.count { $0 }) of \(judged.count) targets were met.")
    }

    /// Three figures and a metric prefix.
    static func readable(_ value: Double, _ unit: String) -> String {
        let prefixes = [(1e9, "G"), (1e6, "M"), (1e3, "k"), (1, ""), (1e-3, "m"), (1e-6, "µ"), (1e-9, "n")]
        let (scale, prefix) = prefixes.first { value >= $0.0 * 0.9995 } ?? (1, "")
        return String(format: "%.3g", value / scale) + (unit.count == 1 ? " \(prefix)\(unit)" : "\(prefix) \(unit)")
    }

    private func row(_ cells: String...) {
        emit(zip(cells, [30, 8, 15, 19, 0]).map { $0 + String(repeating: " ", count: max(0, $1 - $0.count)) }.joined())
    }

    private func emit(_ line: String) {
        try? FileHandle.standardOutput.write(contentsOf: Data((line + "\n").utf8))
    }
}

/// Progress and failures, on standard error.
enum Status {
    private static let isTerminal: Bool = isatty(STDERR_FILENO) == 1

    static func show(_ task: String, done: Int, of total: Int) {
        if isTerminal { write("\r\u{1B}[K\(task): \(min(100, done * 100 / total))%") }
    }

    static func clear() {
        if isTerminal { write("\r\u{1B}[K") }
    }

    static func note(_ text: String) {
        clear()
        write(text + "\n")
    }

    private static func write(_ text: String) {
        try? FileHandle.standardError.write(contentsOf: Data(text.utf8))
    }
}
#endif
