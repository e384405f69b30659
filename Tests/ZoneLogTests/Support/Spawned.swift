import Foundation
import ZoneLogBytes

/// A child process. On Linux, Foundation's `Process` reads past a buffer and can crash once its caller has over a
/// thousand files open, as the tests do when they run together.
final class Spawned: Sendable {
    /// Closes the files that other tests have open, which a child would inherit.
    private static let launcher = #"""
        for n in /dev/fd/*; do n=${n##*/}; if ((n > 2)); then eval "exec $n>&-"; fi; done; cd "$0" && exec "$@"
        """#

    /// The last tests' children may still be held when the run ends, and would outlive it.
    private static let living: Locked<Set<pid_t>> = {
        atexit { Spawned.living.withLock { for id in $0 { kill(id, SIGKILL) } } }
        return Locked([])
    }()

    private let id: pid_t
    private let exit: Task<Int32, Never>

    init(_ program: String, _ arguments: [String], in directory: URL, streams: [FileHandle]) throws {
        #if os(Linux)
        var (actions, attributes) = (posix_spawn_file_actions_t(), posix_spawnattr_t())
        #else
        var (actions, attributes): (posix_spawn_file_actions_t?, posix_spawnattr_t?)
        #endif
        posix_spawn_file_actions_init(&actions)
        posix_spawnattr_init(&attributes)
        let command = ["/bin/bash", "-c", Self.launcher, directory.path, program] + arguments
        let texts = [
            command,
            ProcessInfo.processInfo.environment.filter {
                !["ZONELOG_POSTGRES", "ZONELOG_OBJECTS"].contains(where: $0.key.hasPrefix)
            }.map { "\($0)=\($1)" },
        ]
        .map { $0.map { strdup($0) } + [nil] }
        defer {
            posix_spawn_file_actions_destroy(&actions)
            posix_spawnattr_destroy(&attributes)
            for text in texts.joined() { free(text) }
        }
        for (number, stream) in streams.enumerated() {
            posix_spawn_file_actions_adddup2(&actions, stream.fileDescriptor, Int32(number))
        }
        // The threads of tasks block signals, and a child would inherit that.
        var (none, all) = (sigset_t(), sigset_t())
        sigemptyset(&none)
        sigfillset(&all)
        posix_spawnattr_setsigmask(&attributes, &none)
        posix_spawnattr_setsigdefault(&attributes, &all)
        posix_spawnattr_setflags(&attributes, Int16(POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF))

        var id: pid_t = 0
        let code = withExtendedLifetime(streams) {
            posix_spawn(&id, command[0], &actions, &attributes, texts[0], texts[1])
        }
        guard code == 0 else { throw POSIXError(POSIXErrorCode(rawValue: code) ?? .EIO) }
        self.id = id
        Self.living.withLock { [id] in _ = $0.insert(id) }
        exit = Task { [id] in
            await withCheckedContinuation { continuation in
                Thread.detachNewThread {
                    // It is left unreaped, so that its number cannot pass to another process while it may be signalled.
                    var info = siginfo_t()
                    while waitid(P_PID, id_t(id), &info, WEXITED | WNOWAIT) != 0, errno == EINTR {}
                    #if os(Linux)
                    continuation.resume(returning: info._sifields._sigchld.si_status)
                    #else
                    continuation.resume(returning: info.si_status)
                    #endif
                }
            }
        }
    }

    deinit {
        Self.living.withLock { _ = $0.remove(id) }
        kill(id, SIGKILL)
        Task { [id, exit] in
            _ = await exit.value
            waitpid(id, nil, 0)
        }
    }

    /// What it exited with, or the signal that ended it.
    var status: Int32 {
        get async { await exit.value }
    }

    func send(_ signal: Int32) {
        kill(id, signal)
    }
}
