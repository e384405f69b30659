import ZoneLogBytes

/// Where PostgreSQL's primary is. A list of hosts may start with a frozen one, so it remembers which last answered.
final class Primary: Sendable {
    private let connectionString: String
    private let lastServer: Locked<[(key: String, value: String)]?> = Locked(nil)

    init(_ connectionString: String) {
        self.connectionString = connectionString
    }

    func connect() throws -> Connection {
        let settings = [
            ("connect_timeout", "2"), ("target_session_attrs", "read-write"), ("fallback_application_name", "zonelog"),
            ("dbname", connectionString),
        ]
        if let server = lastServer.withLock({ $0 }), let connection = try? Connection(settings: settings + server) {
            return connection
        }
        forget()
        let connection = try Connection(settings: settings)
        lastServer.withLock { $0 = connection.server }
        return connection
    }

    /// Whether another connection has since found the primary elsewhere. The old one may be frozen, and take seconds to show it.
    func hasMoved(from connection: Connection) -> Bool {
        lastServer.withLock { $0.map { !$0.elementsEqual(connection.server, by: ==) } ?? false }
    }

    func forget() {
        lastServer.withLock { $0 = nil }
    }
}
