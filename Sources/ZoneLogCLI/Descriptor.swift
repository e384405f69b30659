import Foundation
import ZoneLog
import ZoneLogWire

/// `read` and `write` on a file descriptor. Unlike `FileHandle`, it reports a failure and returns what a pipe has so far.
struct Descriptor {
    static let input: Descriptor = Descriptor(number: STDIN_FILENO, name: "standard input")
    static let output: Descriptor = Descriptor(number: STDOUT_FILENO, name: "standard output")
    static let error: Descriptor = Descriptor(number: STDERR_FILENO, name: "standard error")

    private let number: Int32
    let name: String

    /// Standard input for nil or `-`. A file stays open until the process ends.
    static func reading(_ path: String?) throws -> Descriptor {
        guard let path, path != "-" else { return .input }
        let number = open(path, O_RDONLY | O_CLOEXEC)
        guard number >= 0 else { throw ZoneLogError(.invalidArguments, "Could not open \(path) (\(reason(errno))).") }
        return Descriptor(number: number, name: path)
    }

    static func reason(_ code: Int32) -> String {
        String(cString: strerror(code))
    }

    /// The next bytes, or none at the end.
    func read() throws -> [UInt8] {
        var bytes = [UInt8](repeating: 0, count: 1 << 16)
        while true {
            let count = Foundation.read(number, &bytes, bytes.count)
            if count >= 0 { return Array(bytes[..<count]) }
            let code = errno
            guard shouldRetry(after: code, waitingFor: POLLIN) else {
                throw ZoneLogError(.invalidArguments, "Could not read \(name) (\(Self.reason(code))).")
            }
        }
    }

    /// - Returns: The system's error code, if it failed.
    func write(_ bytes: [UInt8]) -> Int32? {
        var rest = bytes
        while !rest.isEmpty {
            let count = Foundation.write(number, rest, rest.count)
            let code = errno
            if count < 0 && !shouldRetry(after: code, waitingFor: POLLOUT) { return code }
            rest = Array(rest.dropFirst(max(0, count)))
        }
        return nil
    }

    /// The parent process may have left the descriptor non-blocking.
    private func shouldRetry(after code: Int32, waitingFor event: Int32) -> Bool {
        var request = pollfd(fd: number, events: Int16(event), revents: 0)
        if code == EAGAIN { poll(&request, 1, -1) }
        return code == EAGAIN || code == EINTR
    }
}

extension Descriptor {
    /// The whole of a file in UTF-8 or UTF-16. A byte that is neither becomes U+FFFD, which only a comment can hold.
    func text(maximumBytes: Int) throws -> String {
        String(decoding: try utf8(maximumBytes: maximumBytes), as: UTF8.self)
    }

    /// The same, with any such byte left for its reader to refuse.
    func utf8(maximumBytes: Int) throws -> [UInt8] {
        var (transcoder, bytes): (UTF8Transcoder, [UInt8]) = (UTF8Transcoder(), [])
        while true {
            let chunk = try read()
            bytes += transcoder.convert(chunk)
            if chunk.isEmpty { return bytes }
            guard bytes.count <= maximumBytes else {
                throw ZoneLogError(
                    .limitExceeded,
                    "\(name) has more than \(maximumBytes.readableBytes). Check that it is the right file.")
            }
        }
    }
}
