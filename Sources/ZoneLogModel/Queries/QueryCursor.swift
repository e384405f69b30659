import ZoneLogBytes

/// Where a query's next page starts. It is valid only for the query that made it.
///
/// It marks the last record's place in the order and not a count, so a record that stays unchanged while you page
/// comes exactly once. Its `description` is URL-safe, and holds that record's sort values.
public struct QueryCursor: Hashable, Sendable {
    package let query: UInt64
    /// The first page's.
    package let token: ChangeToken
    package let orderKey: ByteString
    /// Breaks ties in a query across zones.
    package let zoneName: String

    package init(query: UInt64, token: ChangeToken, orderKey: ByteString, zoneName: String = "") {
        self.query = query
        self.token = token
        self.orderKey = orderKey
        self.zoneName = zoneName
    }
}

extension QueryCursor: CustomStringConvertible, Codable {
    public var description: String {
        var writer = ByteString()
        writer.fixed(query)
        token.encode(into: &writer)
        writer.byte(token.kind == .database ? 1 : 0)
        writer.string(zoneName)
        writer.append(orderKey)
        return SealedText.seal(writer, letter: "q")
    }

    /// Reads a cursor's `description`.
    public init(_ text: String) throws(ZoneLogError) {
        let cursor = try? SealedText.open(text) { letter, reader -> QueryCursor? in
            let query = try reader.fixed64()
            var token = try ChangeToken(.zone, from: &reader)
            if try reader.byte() == 1 { token.kind = .database }
            let zoneName = try reader.string()
            return letter == "q"
                ? QueryCursor(query: query, token: token, orderKey: ByteString(reader.rest), zoneName: zoneName) : nil
        }
        guard let cursor else {
            throw ZoneLogError(
                .invalidArguments,
                "\(Names.quoted(text)) is not a query cursor, or is damaged. Pass one exactly as it was returned.")
        }
        self = cursor
    }

    public init(from decoder: any Decoder) throws {
        try self.init(decoder.singleValueContainer().decode(String.self))
    }

    public func encode(to encoder: any Encoder) throws {
        var container = encoder.singleValueContainer()
        try container.encode(description)
    }
}
