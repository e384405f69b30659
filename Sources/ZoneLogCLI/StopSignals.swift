import Foundation

/// Takes signals that would end the process, so that it can end in good order. Only one may be in use at a time.
struct StopSignals: Sendable {
    // A pipe holds them, since Dispatch's own source of signals can lose one that comes soon after it is made.
    private static let pipe: Pipe = Pipe()
    private static let writer: Int32 = pipe.fileHandleForWriting.fileDescriptor
    private static let endMark: Int32 = 0

    /// Each signal that comes before `release`.
    let heard: AsyncStream<Int32>
    private let earlierHandlers: [(number: Int32, handler: sig_t?)]

    init(_ numbers: [Int32]) {
        // This also initializes it, which a handler may not.
        _ = fcntl(Self.writer, F_SETFL, O_NONBLOCK)
        earlierHandlers = numbers.map { ($0, signal($0) { StopSignals.post($0) }) }
        heard = AsyncStream { stream in
            Thread.detachNewThread {
                while let byte = try? Self.pipe.fileHandleForReading.read(upToCount: 1)?.first, byte != Self.endMark {
                    stream.yield(Int32(byte))
                }
                stream.finish()
            }
        }
    }

    /// Gives the signals their earlier meaning, and ends `heard`.
    func release() {
        for (number, handler) in earlierHandlers { signal(number, handler) }
        Self.post(Self.endMark)
    }

    /// As `nohup` leaves SIGHUP.
    static func isIgnored(_ number: Int32) -> Bool {
        let handler = signal(number, SIG_IGN)
        signal(number, handler)
        return unsafeBitCast(handler, to: Int.self) == unsafeBitCast(SIG_IGN, to: Int.self)
    }

    private static func post(_ number: Int32) {
        var byte = UInt8(truncatingIfNeeded: number)
        _ = write(writer, &byte, 1)
    }
}
