import ZoneLogStorage

/// The users who are being erased. The rows share `applied` with the last group.
package struct UserErasureTable {
    let transaction: Transaction

    fileprivate static let countKey: ByteString = AppliedKey.erasureSteps.bytes

    package func erasure(of user: String) throws -> UserErasure? {
        try transaction.value(for: Self.key(of: user), in: .applied).map(Self.erasure)
    }

    package func all() throws -> [UserErasure] {
        try transaction.rows(of: .applied, prefix: Self.key(of: "")) { try Self.erasure($0.value) }
    }

    /// Of all erasures ever. Work that spans transactions can tell by it that the history has been rewritten.
    package func stepCount() throws -> Int {
        try transaction.counter(for: Self.countKey, in: .applied)
    }

    fileprivate static func key(of user: String) -> ByteString { AppliedKey.userErasure.bytes + ByteString(utf8: user) }

    private static func erasure(_ row: ByteView) throws -> UserErasure {
        var reader = ByteReader(row)
        return try UserErasure(from: &reader)
    }
}

struct UserErasureWriter {
    let transaction: WriteTransaction

    func set(_ erasure: UserErasure, isUnderWay: Bool) throws {
        var row = ByteString()
        erasure.encode(into: &row)
        try transaction.set(isUnderWay ? row : nil, for: UserErasureTable.key(of: erasure.user), in: .applied)
    }

    func countStep() throws {
        let count = try UserErasureTable(transaction: transaction).stepCount()
        try transaction.setCounter(to: count + 1, for: UserErasureTable.countKey, in: .applied)
    }
}
