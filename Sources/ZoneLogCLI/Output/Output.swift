import Foundation
import ZoneLog
import ZoneLogWire

/// Whoever was reading standard output has stopped.
struct ClosedPipe: Error {}

/// Standard output, buffered.
final class Output {
    enum Style: String {
        case bold = "1"
        case dim = "2"
        case red = "31"
        case green = "32"
        case yellow = "33"
        case cyan = "36"
    }

    /// Whether the command was given `--json`.
    var isJSON: Bool = false
    let isTerminal: Bool = isatty(STDOUT_FILENO) == 1
    private let isColoured: Bool
    private var pending: [UInt8] = []

    init() {
        let environment = ProcessInfo.processInfo.environment
        isColoured =
            isTerminal && (environment["NO_COLOR"] ?? "").isEmpty && environment["TERM"] != "dumb"
    }

    func styled(_ text: String, _ style: Style?) -> String {
        guard isColoured, let style, !text.isEmpty else { return text }
        return "\u{1B}[\(style.rawValue)m\(text)\u{1B}[0m"
    }

    func write(_ bytes: some Sequence<UInt8>) throws {
        pending += bytes
        if pending.count >= 1 << 16 { try flush() }
    }

    /// Users' text must already be escaped.
    func line(_ text: String = "") throws {
        try write((text + "\n").utf8)
    }

    /// One JSON object on a line.
    func jsonLine(_ members: (inout JSONWriter) throws -> Void) throws {
        var json = JSONWriter()
        try json.object(members)
        pending += json.bytes
        try line()
    }

    func flush() throws {
        defer { pending.removeAll(keepingCapacity: true) }
        guard let failure = Descriptor.output.write(pending) else { return }
        if failure == EPIPE { throw ClosedPipe() }
        throw ZoneLogError(.storageFailure, "Could not write the output (\(Descriptor.reason(failure))).")
    }
}
