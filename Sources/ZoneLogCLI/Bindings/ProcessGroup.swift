import Foundation
import ZoneLog

/// A child process and those that it starts. Ctrl-C does not reach them.
///
/// Foundation's `Process` will not do. Its child inherits the signals that Dispatch blocks, so that `kill` and `wait`
/// fail in a script, and it reports the child's end in no order with this process's signals.
struct ProcessGroup {
    enum Ending {
        case exited(Int32)
        case killed(signal: Int32)
    }

    private static let timeToCleanUp: Duration = .seconds(3)
    private var leader: pid_t = 0

    /// - Parameter output: The descriptor that becomes its standard output.
    init(starting program: String, _ arguments: [String], environment: [String: String], output: Int32) throws {
        #if os(Linux)
        var (attributes, actions) = (posix_spawnattr_t(), posix_spawn_file_actions_t())
        #else
        var (attributes, actions): (posix_spawnattr_t?, posix_spawn_file_actions_t?) = (nil, nil)
        #endif
        posix_spawnattr_init(&attributes)
        posix_spawn_file_actions_init(&actions)
        let words = ([program] + arguments).map { strdup($0) }
        let variables = environment.map { strdup("\($0.key)=\($0.value)") }
        defer {
            posix_spawnattr_destroy(&attributes)
            posix_spawn_file_actions_destroy(&actions)
            for text in words + variables { free(text) }
        }
        var signals = sigset_t()
        posix_spawnattr_setsigmask(&attributes, &signals)
        // These two are ignored here, and a pipeline needs the first to end.
        sigaddset(&signals, SIGPIPE)
        sigaddset(&signals, SIGXFSZ)
        posix_spawnattr_setsigdefault(&attributes, &signals)
        posix_spawnattr_setflags(
            &attributes, Int16(POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF))
        posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO)
        // Foundation's pipes would stay open in the child, and a stray write to one could pass for a signal.
        let open = (try? FileManager.default.contentsOfDirectory(atPath: "/dev/fd")) ?? []
        for descriptor in open.compactMap({ Int32($0) }) where descriptor > STDERR_FILENO {
            _ = fcntl(descriptor, F_SETFD, FD_CLOEXEC)
        }
        // The child inherits this. A group in the background would otherwise pause for good if it touched the terminal.
        let earlierHandlers = [SIGTTIN, SIGTTOU].map { ($0, signal($0, SIG_IGN)) }
        defer { for (number, handler) in earlierHandlers { signal(number, handler) } }
        let code = posix_spawn(&leader, program, &actions, &attributes, words + [nil], variables + [nil])
        guard code == 0 else {
            throw ZoneLogError(.storageFailure, "Could not run \(program) (\(String(cString: strerror(code)))).")
        }
    }

    /// How the first process ended, or nil while it runs.
    func reapLeader() -> Ending? {
        var status: Int32 = 0
        guard waitpid(leader, &status, WNOHANG) == leader else { return nil }
        // Swift does not import the macros that take a status apart.
        let signal = status & 0x7F
        return signal == 0 ? .exited((status >> 8) & 0xFF) : .killed(signal: signal)
    }

    /// Asks them all to end, and kills any that are left after the time to clean up.
    func stop() async {
        killpg(leader, SIGTERM)
        // One that is paused takes it only when woken.
        killpg(leader, SIGCONT)
        let deadline = ContinuousClock.now + Self.timeToCleanUp
        // A shell ends at once, before its commands, and nothing tells of the end of a process that is not our child.
        while ContinuousClock.now < deadline {
            _ = reapLeader()
            guard killpg(leader, 0) == 0 else { return }
            try? await Task.sleep(for: .milliseconds(5))
        }
        killpg(leader, SIGKILL)
        waitpid(leader, nil, 0)
    }
}
