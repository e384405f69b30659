import ZoneLogStorage

/// Who may call the server, by ID, by user and by expiry.
package struct CredentialTable {
    let transaction: Transaction

    package func credential(withID id: String) throws -> Credential? {
        try transaction.value(for: Self.key(of: id), in: .credentials).map { try Self.credential(id: id, $0) }
    }

    package func count() throws -> Int { try transaction.rowCount(of: .credentials) }

    package func all() throws -> [Credential] {
        try transaction.rows(of: .credentials, prefix: Self.key(of: "")) {
            try Self.credential(id: $0.key.dropFirst(1).string, $0.value)
        }
    }

    package func exist(for user: String) throws -> Bool {
        try transaction.hasRow(withPrefix: Self.prefix(of: user), in: .credentials)
    }

    package func all(of user: String) throws -> [Credential] {
        let prefix = Self.prefix(of: user) + Self.key(of: "")
        return try transaction.rows(of: .credentials, prefix: prefix) { try $0.key.dropFirst(prefix.count).string }
            .compactMap(credential(withID:))
    }

    /// Those that expire soonest, or have already.
    package func firstToExpire(limit: Int) throws -> [Credential] {
        try transaction.rows(of: .credentials, prefix: [2], limit: limit) { $0.value.string }
            .compactMap(credential(withID:))
    }

    package static func credential(id: String, _ row: ByteView) throws -> Credential {
        var reader = ByteReader(row)
        return try Credential(id: id, from: &reader)
    }

    fileprivate static func key(of id: String) -> ByteString { [0] + ByteString(utf8: id) }

    fileprivate static func expiryKey(of credential: Credential) -> ByteString? {
        guard let expiry = credential.expiry else { return nil }
        var key: ByteString = [2]
        key.ordered(Int(max(0, expiry.microseconds / 1_000_000)))
        key.append(credential.id)
        return key
    }

    fileprivate static func prefix(of user: String) -> ByteString {
        var key: ByteString = [1]
        key.string(user)
        return key
    }
}

struct CredentialWriter {
    let transaction: WriteTransaction

    func add(_ credential: Credential) throws {
        try remove(credential.id)
        var (key, row) = (CredentialTable.key(of: credential.id), ByteString())
        credential.encode(into: &row)
        try transaction.put(row, for: key, in: .credentials)
        if let user = credential.user {
            try transaction.put([], for: CredentialTable.prefix(of: user) + key, in: .credentials)
        }
        if let byExpiry = CredentialTable.expiryKey(of: credential) {
            try transaction.put(ByteString(utf8: credential.id), for: byExpiry, in: .credentials)
        }
    }

    func remove(_ id: String) throws {
        let key = CredentialTable.key(of: id)
        let credential = try CredentialTable(transaction: transaction).credential(withID: id)
        if let byExpiry = credential.flatMap(CredentialTable.expiryKey) {
            try transaction.delete(byExpiry, in: .credentials)
        }
        if let user = credential?.user {
            try transaction.delete(CredentialTable.prefix(of: user) + key, in: .credentials)
        }
        try transaction.delete(key, in: .credentials)
    }
}
