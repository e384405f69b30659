import Foundation

/// Takes signals in place of their usual meaning, and gives them in order. Only one may be in use at a time.
struct SignalQueue {
    // A pipe holds them, since Dispatch's own source of signals can lose one that comes soon after it is made.
    private static let pipe: Pipe = Pipe()
    private static let writer: Int32 = pipe.fileHandleForWriting.fileDescriptor

    #if os(Linux)
    private static var handler: WritableKeyPath<sigaction, sig_t?> { \.__sigaction_handler.sa_handler }
    #else
    private static var handler: WritableKeyPath<sigaction, sig_t?> { \.__sigaction_u.__sa_handler }
    #endif

    private let earlierActions: [(number: Int32, action: sigaction)]

    init(_ numbers: [Int32]) {
        // This also initializes it, which a handler may not.
        _ = fcntl(Self.writer, F_SETFL, O_NONBLOCK)
        var action = sigaction()
        action[keyPath: Self.handler] = {
            var byte = UInt8(truncatingIfNeeded: $0)
            _ = write(SignalQueue.writer, &byte, 1)
        }
        action.sa_flags = SA_RESTART
        // Dispatch leaves every signal to the main thread. With this, a later one cannot overtake an earlier one there.
        sigfillset(&action.sa_mask)
        earlierActions = numbers.map { number in
            var earlier = sigaction()
            sigaction(number, &action, &earlier)
            return (number, earlier)
        }
    }

    /// Waits for a signal. Of those that are due at once, the lowest number comes first.
    func next() async -> Int32 {
        await withCheckedContinuation { continuation in
            Thread.detachNewThread {
                var byte: UInt8 = 0
                _ = read(Self.pipe.fileHandleForReading.fileDescriptor, &byte, 1)
                continuation.resume(returning: Int32(byte))
            }
        }
    }

    /// Gives the signals their earlier meaning.
    func release() {
        for var earlier in earlierActions { sigaction(earlier.number, &earlier.action, nil) }
    }

    /// As `nohup` leaves SIGHUP.
    static func isIgnored(_ number: Int32) -> Bool {
        var action = sigaction()
        sigaction(number, nil, &action)
        return unsafeBitCast(action[keyPath: handler], to: Int.self) == unsafeBitCast(SIG_IGN, to: Int.self)
    }
}
