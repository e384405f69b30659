import Foundation
import ZoneLog
import ZoneLogBytes

/// Tickets that hold their own grant, so that any node of a cluster can take them.
struct SealedTickets: TicketOffice {
    let notes: any SharedNotes
    let clock: @Sendable () -> Date

    /// A URL stays the same throughout one, so that clients can cache it.
    private var period: Int { Int(clock().timeIntervalSince1970) / Int(Tickets.period.components.seconds) }

    func issue(_ grant: Tickets.Grant) -> String {
        var contents: ByteString = [grant.purpose.rawValue]
        contents.varint(period)
        grant.caller.encode(into: &contents)
        for text in [grant.scope.description, grant.zone.name, grant.zone.owner] { contents.string(text) }
        return notes.seal(contents)
    }

    func grant(of ticket: String) -> Tickets.Grant? {
        try? notes.unseal(ticket)?.withView { bytes in
            var contents = ByteReader(bytes)
            guard let purpose = Tickets.Purpose(rawValue: try contents.byte()), try contents.varint() + 1 >= period
            else { return nil }
            return try Tickets.Grant(
                purpose: purpose, caller: Caller(from: &contents), scope: Database.Scope(from: &contents),
                zone: ZoneID(name: contents.string(), owner: contents.optionalString()))
        }
    }
}
