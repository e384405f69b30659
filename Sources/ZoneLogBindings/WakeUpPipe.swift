import Foundation
import ZoneLogBytes

/// Wakes a thread that waits on sockets.
package final class WakeUpPipe: Sendable {
    private let pipe: Pipe = Pipe()
    /// Whether the thread has been woken since its last turn began, and so is sure to take another.
    private let isRung: Locked<Bool> = Locked(false)

    package init() {
        _ = fcntl(pipe.fileHandleForWriting.fileDescriptor, F_SETFL, O_NONBLOCK)
    }

    package var descriptor: Int32 { pipe.fileHandleForReading.fileDescriptor }

    /// If the pipe is full, the thread will wake anyway.
    package func wake() {
        if isRung.withLock({ exchange(&$0, with: true) }) { return }
        _ = write(pipe.fileHandleForWriting.fileDescriptor, "!", 1)
    }

    /// For the thread, once it has emptied the pipe and before it looks for work.
    package func reset() {
        isRung.withLock { $0 = false }
    }
}
