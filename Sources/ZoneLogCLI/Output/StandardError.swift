import Foundation
import ZoneLog

/// Notes, failures and progress. It is not buffered.
enum StandardError {
    fileprivate static let isTerminal: Bool = isatty(STDERR_FILENO) == 1
    /// Goes back to the start of the line, and clears it.
    fileprivate static let clearLine: String = "\r\u{1B}[K"

    static func write(_ text: String) {
        _ = Descriptor.error.write(Array(text.utf8))
    }

    /// One line, which may hold users' text.
    static func note(_ text: String) {
        write((isTerminal ? clearLine : "") + Names.escaped(text) + "\n")
    }
}

/// One line of a terminal that is rewritten as work goes on. Elsewhere it prints nothing.
struct Progress {
    private var nextUpdate: ContinuousClock.Instant = .now + .milliseconds(200)

    mutating func show(_ text: @autoclosure () -> String) {
        guard StandardError.isTerminal, .now >= nextUpdate else { return }
        nextUpdate = .now + .milliseconds(100)
        StandardError.write(StandardError.clearLine + text())
    }

    func clear() {
        if StandardError.isTerminal { StandardError.write(StandardError.clearLine) }
    }
}
