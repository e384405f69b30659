import Foundation
import ZoneLog

/// Another process, which shares this one's standard error.
enum Child {
    /// - Parameter variables: Added to this process's environment.
    static func run(
        _ program: String, _ arguments: [String], variables: [String: String], output: Int32 = STDOUT_FILENO
    ) async throws -> ProcessGroup.Ending {
        // A signal that would end this process ends the child instead, and the caller then cleans up.
        // The child's own end comes through the same queue, so that it cannot hide a signal that came before it.
        let signals = SignalQueue([SIGCHLD, SIGTERM, SIGINT] + (SignalQueue.isIgnored(SIGHUP) ? [] : [SIGHUP]))
        defer { signals.release() }
        let environment = ProcessInfo.processInfo.environment.merging(variables) { $1 }
        let group = try ProcessGroup(starting: program, arguments, environment: environment, output: output)
        while true {
            let signal = await signals.next()
            guard signal == SIGCHLD else {
                await group.stop()
                throw stopped(by: signal)
            }
            if let ending = group.reapLeader() { return ending }
        }
    }

    /// Runs this same command again in a child, for work that a damaged file can crash, and ends as the child does.
    /// In the child it returns at once.
    static func takeOver(reading store: String) async throws {
        let flag = "ZONELOG_IS_CHILD"
        guard ProcessInfo.processInfo.environment[flag] == nil, let program = Bundle.main.executablePath else { return }
        // A crash leaves its scratch files behind, so they go where this process can remove them.
        let scratch = FileManager.default.temporaryDirectory.appendingPathComponent("zonelog-\(UUID().uuidString)")
        let ending: ProcessGroup.Ending
        do {
            defer { try? FileManager.default.removeItem(at: scratch) }
            ending = try await run(
                program, Array(CommandLine.arguments.dropFirst()),
                variables: [flag: "1", "SWIFT_BACKTRACE": "enable=no", "TMPDIR": scratch.path])
        }
        switch ending {
        case .exited(let status):
            exit(status)
        case .killed(let signal) where [SIGSEGV, SIGBUS, SIGABRT, SIGILL, SIGFPE, SIGTRAP].contains(signal):
            throw ZoneLogError(
                .storeDamaged,
                "Reading \(store) crashed with signal \(signal), so LMDB's own pages are damaged. Restore the store from a backup."
            )
        case .killed(let signal):
            throw stopped(by: signal)
        }
    }

    private static func stopped(by signal: Int32) -> ZoneLogError {
        ZoneLogError(.serviceUnavailable, "The work was stopped by signal \(signal). Run it again.")
    }
}
