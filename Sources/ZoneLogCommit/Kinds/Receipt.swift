/// What it takes, beside a commit's events, to answer its request again.
package struct Receipt: Sendable {
    /// An item that failed in a batch that was not atomic.
    package struct Failure: Sendable {
        package let id: Record.ID
        package let code: ZoneLogError.Code
        package let message: String
        package let rule: String?
        /// The save that it conflicted with.
        package let serverSequence: Int?

        package init(id: Record.ID, code: ZoneLogError.Code, message: String, rule: String? = nil, serverSequence: Int?)
        {
            (self.id, self.code, self.message) = (id, code, message)
            (self.rule, self.serverSequence) = (rule, serverSequence)
        }

        /// Without the server's record.
        package var error: ZoneLogError {
            var error = ZoneLogError(code, message, recordID: id)
            error.rule = rule
            return error
        }
    }

    package let requestID: String
    package let user: String
    /// A hash of the request's contents.
    package var fingerprint: UInt64
    package let failures: [Failure]

    /// With the longest user name, this still fits in a key.
    package static var maximumRequestIDBytes: Int { 128 }

    package init(requestID: String, user: String, fingerprint: UInt64, failures: [Failure]) {
        (self.requestID, self.user, self.fingerprint, self.failures) = (requestID, user, fingerprint, failures)
    }

    package func encode(into writer: inout ByteString) {
        writer.string(requestID)
        writer.string(user)
        writer.fixed(fingerprint)
        for failure in failures {
            writer.string(failure.id.name)
            failure.error.encodeVerdict(into: &writer)
            writer.varint(failure.serverSequence ?? 0)
        }
    }

    package init(from reader: inout ByteReader) throws {
        requestID = try reader.string()
        user = try reader.string()
        fingerprint = try reader.fixed64()
        var failures: [Failure] = []
        while !reader.isAtEnd {
            let (id, error, sequence) = (
                Record.ID(try reader.string()), try ZoneLogError(verdictFrom: &reader), try reader.varint()
            )
            failures.append(
                Failure(
                    id: id, code: error.code, message: error.message, rule: error.rule,
                    serverSequence: sequence > 0 ? sequence : nil))
        }
        self.failures = failures
    }
}
