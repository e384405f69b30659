import ZoneLog
import ZoneLogBytes

/// Gives out the secrets in upload and download URLs, which clients use without a credential.
///
/// Each stands for one caller in one zone, whose access is judged again when it is used.
protocol TicketOffice: Sendable {
    func issue(_ grant: Tickets.Grant) -> String
    /// Nil if it is wrong, or has expired.
    func grant(of ticket: String) -> Tickets.Grant?
}

extension TicketOffice {
    func grant(of ticket: String, to purpose: Tickets.Purpose) throws -> Tickets.Grant {
        guard let grant = grant(of: ticket), grant.purpose == purpose else {
            throw ZoneLogError(.authenticationFailed, "This URL has expired, or is wrong. Ask for a new one.")
        }
        return grant
    }
}

/// Random tickets that one process remembers, which takes no cryptography library.
final class Tickets: TicketOffice {
    enum Purpose: UInt8, Sendable {
        case upload, download
    }

    struct Grant: Hashable, Sendable {
        let purpose: Purpose
        let caller: Caller
        let scope: Database.Scope
        let zone: ZoneID
    }

    /// Tickets of one age. Dropping a whole generation needs no sweep.
    private struct Generation {
        var grants: [String: Grant] = [:]
        var tickets: [Grant: String] = [:]
        /// Each user's, oldest first.
        var issued: [UserName: ArraySlice<Grant>] = [:]
        var start: ContinuousClock.Instant = .now
    }

    /// A ticket is given out for this long, and then works for as long again.
    static var period: Duration { .seconds(15 * 60) }
    /// For one user in one generation. Past it their own oldest goes, and nobody else's.
    static var maximumCount: Int { 20_000 }

    private let generations: Locked<(current: Generation, previous: Generation)> = Locked((Generation(), Generation()))

    /// 128 bits from the system's secure source.
    static func secret() -> String {
        UInt64.random(in: 0...UInt64.max).hexadecimal + UInt64.random(in: 0...UInt64.max).hexadecimal
    }

    func issue(_ grant: Grant) -> String {
        generations.withLock { all in
            if .now - all.current.start > Self.period { all = (Generation(), all.current) }
            if let ticket = all.current.tickets[grant] { return ticket }
            let (ticket, user) = (Self.secret(), UserName(grant.caller.user ?? ""))
            (all.current.tickets[grant], all.current.grants[ticket]) = (ticket, grant)
            all.current.issued[user, default: []].append(grant)
            if all.current.issued[user]?.count ?? 0 > Self.maximumCount,
                let oldest = all.current.issued[user]?.popFirst(),
                let dropped = all.current.tickets.removeValue(forKey: oldest)
            {
                all.current.grants[dropped] = nil
            }
            return ticket
        }
    }

    func grant(of ticket: String) -> Grant? {
        generations.withLock { all in
            [all.current, all.previous].first { $0.grants[ticket] != nil && .now - $0.start <= Self.period * 2 }?
                .grants[ticket]
        }
    }
}
