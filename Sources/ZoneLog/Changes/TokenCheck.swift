import ZoneLogModel

extension ZoneReader {
    /// Throws unless this zone's history is the one that the token was issued from.
    func check(_ token: ChangeToken, allowingBackfill: Bool = false) throws {
        guard token.kind != .database else {
            throw ZoneLogError(
                .invalidArguments, "This is a database's token, and the zone \(address.id) needs one of its own.")
        }
        guard token.scope == address.scope else {
            throw ZoneLogError(
                .invalidArguments, "This token is from another zone or user than \(address.id). Keep one for each zone."
            )
        }
        guard token.kind == .zone || allowingBackfill else {
            throw ZoneLogError(
                .invalidArguments, "This token only continues a backfill. Use the token that the backfill began at.")
        }
        guard token.incarnation == state.incarnation else {
            let isKnown = try transaction.retiredZone(token.incarnation, in: address.database) != nil
            throw ZoneLogError.expired(isKnown ? .zoneRecreated : .restored)
        }
        guard token.head <= state.head, try self.token(atCommitEnd: token.head).commitID == token.commitID else {
            throw ZoneLogError.expired(.restored)
        }
    }
}

extension ZoneLogError {
    static func expired(_ expiry: Expiry) -> ZoneLogError {
        let finding =
            switch expiry {
            case .zoneRecreated: "The token's zone has been deleted and created again."
            case .compacted: "The history after the token has been compacted."
            default: "The token has seen commits that this store lacks, as happens when a backup is restored."
            }
        return ZoneLogError(.changeTokenExpired, "\(finding) Fetch again without a token.", expiry: expiry)
    }
}
