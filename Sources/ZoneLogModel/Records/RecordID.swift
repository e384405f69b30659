import ZoneLogBytes

extension Record {
    /// Names a record within its zone. Two IDs are equal only when their bytes are, and they sort by bytes.
    public struct ID: Hashable, Comparable, Sendable, ExpressibleByStringInterpolation, CustomStringConvertible {
        /// 1 to 255 bytes of UTF-8.
        public let name: String
        /// In a model's ID, the version that the model was read from.
        package var origin: ModelOrigin?

        /// Takes any string. Its length is checked by the call that uses the ID.
        public init(_ name: String) {
            self.name = name
        }

        public init(stringLiteral name: String) {
            self.name = name
        }

        /// The name in quotes, safe to print.
        public var description: String { Names.quoted(name) }

        public static func == (left: ID, right: ID) -> Bool { left.name.hasSameBytes(as: right.name) }
        public static func < (left: ID, right: ID) -> Bool { left.name.bytesPrecede(right.name) }
        public func hash(into hasher: inout Hasher) { name.hashBytes(into: &hasher) }
    }
}

extension Record.ID: Codable {
    public init(from decoder: any Decoder) throws {
        name = try decoder.singleValueContainer().decode(String.self)
    }

    public func encode(to encoder: any Encoder) throws {
        var container = encoder.singleValueContainer()
        try container.encode(name)
    }
}
