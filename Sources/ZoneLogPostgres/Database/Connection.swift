import CPostgres
import Foundation
import ZoneLogBindings
import ZoneLogBytes

/// One connection by libpq. It keeps its own deadlines, as none of libpq's or the server's notices a frozen host.
final class Connection {
    enum Value {
        case number(Int)
        case text(String)
        case bytes(ByteString)

        static func bits(_ number: UInt64) -> Value { .number(Int(truncatingIfNeeded: number)) }
    }

    /// One statement's result. Its numbers have to be `bigint`.
    final class Rows {
        fileprivate let handle: OpaquePointer

        fileprivate init(_ handle: OpaquePointer) {
            self.handle = handle
        }

        deinit {
            PQclear(handle)
        }

        var count: Int { Int(PQntuples(handle)) }
        /// Such as `COMMIT`, or `UPDATE 1`.
        var tag: String { String(cString: PQcmdStatus(handle)) }

        /// Lent for as long as this lives.
        func bytes(_ column: Int32, of row: Int = 0) throws -> ByteView {
            guard row < count, let start = PQgetvalue(handle, Int32(row), column) else { throw Self.unexpected }
            return ByteView(start: start, count: Int(PQgetlength(handle, Int32(row), column)))
        }

        func number(_ column: Int32, of row: Int = 0) throws -> Int {
            let bytes = try bytes(column, of: row)
            let isText = PQfformat(handle, column) == 0
            guard let number = isText ? Int(bytes.string) : try? Int(bigEndian: bytes.integer(at: 0)) else {
                throw Self.unexpected
            }
            return number
        }

        func bits(_ column: Int32, of row: Int = 0) throws -> UInt64 {
            UInt64(truncatingIfNeeded: try number(column, of: row))
        }

        private static var unexpected: Outage {
            Outage(kind: .refused(""), description: "ZoneLog's tables in PostgreSQL lack a row, or have been altered.")
        }
    }

    /// Whether the server has sent a warning since the last statement was sent.
    private(set) var hasWarned: Bool = false
    private let handle: OpaquePointer

    /// - Parameter settings: Later ones win. A `dbname` may be a whole connection string.
    init(settings: [(key: String, value: String)]) throws {
        let (keys, values) = (settings.map { strdup($0.key) }, settings.map { strdup($0.value) })
        defer { for text in keys + values { free(text) } }
        let made = PQconnectdbParams(
            keys.map { UnsafePointer($0) } + [nil], values.map { UnsafePointer($0) } + [nil], 1)
        guard let made, PQstatus(made) == CONNECTION_OK, PQsetnonblocking(made, 1) == 0 else {
            defer { PQfinish(made) }
            throw Outage(
                kind: .lost, description: "Could not connect to PostgreSQL: " + Self.line(PQerrorMessage(made)))
        }
        handle = made
        PQsetNoticeReceiver(
            handle,
            { context, notice in
                guard Connection.line(PQresultErrorField(notice, Int32(UInt8(ascii: "V")))) == "WARNING" else { return }
                (borrowed(context) as Connection?)?.hasWarned = true
            }, Unmanaged.passUnretained(self).toOpaque())
    }

    deinit {
        PQfinish(handle)
    }

    /// To connect with one that is not would give an error that quotes a part of it, which may be the password.
    static func isWellFormed(_ connectionString: String) -> Bool {
        // libpq takes a plain word for a database's name.
        guard connectionString.contains(where: "=:".contains) else { return true }
        guard let settings = PQconninfoParse(connectionString, nil) else { return false }
        defer { PQconninfoFree(settings) }
        return sequence(first: settings) { $0 + 1 }.prefix { $0.pointee.keyword != nil }.allSatisfy { setting in
            let (key, value) = (line(setting.pointee.keyword), line(setting.pointee.val))
            // A slash or an @ in a URI's password moves the rest of it into the host or the database.
            let isCutURI =
                connectionString.contains("://") && ["host", "dbname"].contains(key) && value.dropFirst().contains("@")
            return key == "password"
                || !isCutURI && !value.lowercased().contains("password=")
                    && (key != "port" || value.allSatisfy("0123456789, ".contains))
        }
    }

    /// The settings that pick this server out of a list of hosts.
    private(set) lazy var server: [(key: String, value: String)] = [
        ("host", Self.line(PQhost(handle))), ("hostaddr", Self.line(PQhostaddr(handle))),
        ("port", Self.line(PQport(handle))),
    ]

    var isInTransaction: Bool { PQtransactionStatus(handle) != PQTRANS_IDLE }

    /// - Parameters:
    ///   - sql: Several statements only if there are no values.
    ///   - patience: How long the server may stay silent.
    /// - Returns: The last statement's result.
    func run(_ sql: String, _ values: [Value], patience: Duration) throws -> Rows {
        try send(sql, values, patience: patience)
        guard let rows = try results(patience: patience) else { throw loss }
        return rows
    }

    /// Returns without the result, which the next call passes over.
    func send(_ sql: String, _ values: [Value] = [], patience: Duration) throws {
        if PQtransactionStatus(handle) == PQTRANS_ACTIVE { _ = try results(patience: patience) }
        hasWarned = false
        guard (values.isEmpty ? PQsendQuery(handle, sql) : sendBinary(sql, values)) == 1 else { throw loss }
        while case let state = PQflush(handle), state != 0 {
            guard state == 1 else { throw loss }
            try exchange(POLLIN | POLLOUT, patience: patience)
        }
    }

    /// The payloads of the notifications that have come. If there are none, it waits for one, the pipe or the time's end.
    func notifications(waiting patience: Duration, orFor pipe: WakeUpPipe) throws -> [String] {
        func take() -> [String] {
            var payloads: [String] = []
            while let notification = PQnotifies(handle) {
                payloads.append(Self.line(notification.pointee.extra))
                PQfreemem(notification)
            }
            return payloads
        }
        if case let waiting = take(), !waiting.isEmpty { return waiting }
        var both = [PQsocket(handle), pipe.descriptor].map { pollfd(fd: $0, events: Int16(POLLIN), revents: 0) }
        poll(&both, 2, max(0, Int32(patience / .milliseconds(1))))
        var rings = 0
        if both[1].revents != 0 { _ = read(pipe.descriptor, &rings, 8) }
        pipe.reset()
        guard PQconsumeInput(handle) == 1 else { throw loss }
        return take()
    }

    private func sendBinary(_ sql: String, _ values: [Value]) -> Int32 {
        var (arena, types): (ByteArena, [Oid]) = (ByteArena(), [])
        let views = values.map { value in
            switch value {
            case .number(let number):
                types.append(20)
                return withUnsafeBytes(of: number.bigEndian) { arena.copy(ByteView($0)) }
            case .text(let text):
                types.append(25)
                return arena.copy(text)
            case .bytes(let bytes):
                types.append(17)
                return bytes.withView { arena.copy($0) }
            }
        }
        defer { withExtendedLifetime(arena) {} }
        return PQsendQueryParams(
            handle, sql, Int32(values.count), types, views.map { $0.start.assumingMemoryBound(to: CChar.self) },
            views.map { Int32(clamping: $0.count) }, values.map { _ in 1 }, 1)
    }

    private func results(patience: Duration) throws -> Rows? {
        var (last, refusal): (Rows?, Outage?) = (nil, nil)
        while true {
            while PQisBusy(handle) == 1 { try exchange(POLLIN, patience: patience) }
            guard let result = PQgetResult(handle) else { break }
            last = Rows(result)
            guard PQresultStatus(result) == PGRES_FATAL_ERROR, refusal == nil else { continue }
            let (state, message) = (
                PQresultErrorField(result, Int32(UInt8(ascii: "C"))),
                PQresultErrorField(result, Int32(UInt8(ascii: "M")))
            )
            refusal = Outage(
                kind: .refused(Self.line(state)), description: "PostgreSQL refused: \(Self.line(message)).")
        }
        guard PQstatus(handle) == CONNECTION_OK else { throw loss }
        if let refusal { throw refusal }
        return last
    }

    private func exchange(_ events: Int32, patience: Duration) throws {
        var socket = pollfd(fd: PQsocket(handle), events: Int16(events), revents: 0)
        guard socket.fd >= 0 else { throw loss }
        guard poll(&socket, 1, Int32(patience / .milliseconds(1))) != 0 else {
            throw Outage(
                kind: .silent,
                description:
                    "PostgreSQL has not answered for \(patience.components.seconds) seconds. It may be frozen, or be waiting for its synchronous standby."
            )
        }
        guard PQconsumeInput(handle) == 1 else { throw loss }
    }

    private var loss: Outage {
        Outage(kind: .lost, description: "The connection to PostgreSQL was lost: " + Self.line(PQerrorMessage(handle)))
    }

    private static func line(_ text: UnsafePointer<CChar>?) -> String {
        (text.map(String.init(cString:)) ?? "").split(whereSeparator: \.isWhitespace).joined(separator: " ")
    }
}
