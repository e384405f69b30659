import Foundation
import ZoneLog

/// Another process, which shares this one's standard error.
enum Child {
    enum Ending {
        case exited(Int32)
        case killed(signal: Int32)
    }

    /// - Parameter variables: Added to this process's environment.
    static func run(
        _ program: String, _ arguments: [String], variables: [String: String], output: FileHandle = .standardOutput
    ) async throws -> Ending {
        let process = Process()
        process.executableURL = URL(fileURLWithPath: program)
        process.arguments = arguments
        process.environment = ProcessInfo.processInfo.environment.merging(variables) { $1 }
        process.standardOutput = output
        // A signal that would end this process ends the child instead, and the caller then cleans up.
        let signals = StopSignals([SIGTERM, SIGINT] + (StopSignals.isIgnored(SIGHUP) ? [] : [SIGHUP]))
        process.terminationHandler = { _ in signals.release() }
        do { try process.run() } catch {
            signals.release()
            throw ZoneLogError(.storageFailure, "Could not run \(program) (\(error.localizedDescription)).")
        }
        for await signal in signals.heard {
            // It leads a group of its own, which Ctrl-C does not reach, and a shell's commands are in that group.
            if process.isRunning {
                kill(-process.processIdentifier, SIGKILL)
                // Foundation would also wait for any command that has left the group, as `timeout` does.
                var ending = siginfo_t()
                waitid(P_PID, id_t(process.processIdentifier), &ending, WEXITED | WNOWAIT)
            }
            throw stopped(by: signal)
        }
        let status = process.terminationStatus
        return process.terminationReason == .exit ? .exited(status) : .killed(signal: status)
    }

    /// Runs this same command again in a child, for work that a damaged file can crash, and ends as the child does.
    /// In the child it returns at once.
    static func takeOver(reading store: String) async throws {
        let flag = "ZONELOG_IS_CHILD"
        guard ProcessInfo.processInfo.environment[flag] == nil, let program = Bundle.main.executablePath else { return }
        // A crash leaves its scratch files behind, so they go where this process can remove them.
        let scratch = FileManager.default.temporaryDirectory.appendingPathComponent("zonelog-\(UUID().uuidString)")
        let ending: Ending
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
