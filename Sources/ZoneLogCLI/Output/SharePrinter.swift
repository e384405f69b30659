import Foundation
import ZoneLog
import ZoneLogWire

/// Prints what has happened to a zone's shares, a few events at a time, between its commits.
struct SharePrinter {
    private var history: ShareHistory
    private let root: Record.ID?
    private let (start, end): (Instant?, Instant?)
    private let output: Output
    /// Leaves out what others did.
    var author: (user: String?, device: String?) = (nil, nil)

    /// - Parameter root: Leaves out the other shares.
    init(zone: Zone, root: String?, since: Point?, until: Point?, output: Output) throws {
        /// Shares have no sequence numbers, so a point stands for its time.
        func time(of point: Point?) throws -> Instant? {
            guard let point else { return nil }
            if case .time(let date) = point { return Instant(date) }
            let token = try zone.token(at: point)
            return try zone.time(ofEvent: token.head) ?? Instant(microseconds: .min)
        }
        (history, self.root, self.output) = (ShareHistory(of: zone), root.map { Record.ID($0) }, output)
        (start, end) = (try time(of: since), try time(of: until))
    }

    mutating func print(notAfter time: Instant?) throws {
        while let event = try history.next(notAfter: [time, end].compactMap(\.self).min()) {
            guard start.map({ event.stamp.instant > $0 }) ?? true, root == nil || event.root == root,
                author.user?.hasSameBytes(as: event.stamp.user) != false,
                author.device?.hasSameBytes(as: event.stamp.device ?? "") != false
            else { continue }
            guard output.isJSON else {
                try output.line(output.styled(event.stamp.readable, .yellow))
                try output.line("  share of \(event.root?.description ?? "the zone"): \(Self.text(of: event))")
                try output.line()
                continue
            }
            try output.jsonLine { json in
                json.member("shareEvent", event.kind.rawValue)
                json.member("root", event.root?.name)
                json.member("participant", event.user)
                json.member("permission", event.permission?.description)
                json.members(of: event.stamp)
            }
        }
    }

    private static func text(of event: ShareEvent) -> String {
        let (user, permission) = (Names.quoted(event.user ?? ""), event.permission?.description ?? "")
        return switch event.kind {
        case .created, .ended: event.kind.rawValue
        case .invited: "\(user) was invited as \(permission)"
        case .joined: "\(user) joined as \(permission)"
        case .permissionChanged: "\(user) became \(permission)"
        case .left: "\(user) left"
        case .removed: "\(user) was removed"
        case .linkOpened: "the link was opened as \(permission)"
        case .linkClosed: "the link was closed"
        }
    }
}
