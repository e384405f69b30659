import ZoneLogStorage

/// How far each of the server's own readers of notifications has got. The rows share `applied` with the last group.
package struct BookmarkTable {
    let transaction: Transaction

    package func token(named name: String) throws -> ChangeToken? {
        try transaction.value(for: Self.key(of: name), in: .applied).map { try ChangeToken($0.string) }
    }

    fileprivate static func key(of name: String) -> ByteString {
        AppliedKey.bookmark.bytes + ByteString(utf8: name)
    }
}

struct BookmarkWriter {
    let transaction: WriteTransaction

    func set(_ token: ChangeToken, named name: String) throws {
        try transaction.put(ByteString(utf8: token.description), for: BookmarkTable.key(of: name), in: .applied)
    }
}
