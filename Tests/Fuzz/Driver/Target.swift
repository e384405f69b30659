#if Fuzzing
import Foundation

/// One parser. Where it has a checksum, the target puts that right, or no input would get past it.
struct Target: Sendable {
    let seeds: @Sendable () async throws -> [Data]
    let run: @Sendable (Data) throws -> Void

    static let all: [String: Target] = [
        "tokens": tokens, "cursors": cursors, "events": events, "exports": exports, "groups": groups,
        "predicates": predicates, "rules": rules, "schemas": schemas, "batches": batches, "times": times,
        "requests": requests, "packed": packed, "replies": replies, "jwts": jwts, "headers": headers, "forms": forms,
    ]
}
#endif
