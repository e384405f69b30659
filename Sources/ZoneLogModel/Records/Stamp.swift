import Foundation
import ZoneLogBytes

/// Who made a change, from which device, and when.
public struct Stamp: Hashable, Sendable {
    package let instant: Instant
    /// The name that the host gave. In a shared zone, it may be a participant's.
    public let user: String
    /// Nil if the caller named none.
    public let device: String?

    /// To the microsecond. The time of a zone's saves never decreases, but a replica's record may be created a little before its save.
    public var time: Date { instant.date }

    package init(at instant: Instant, user: String, device: String?) {
        self.instant = instant
        self.user = user
        self.device = device
    }

    /// For a transport to return.
    /// - Throws: `invalidArguments` for a time outside the years 1 to 9999.
    public init(time: Date, user: String, device: String? = nil) throws {
        guard let instant = Instant(time) else {
            throw ZoneLogError(.invalidArguments, "A stamp's time must be in the years 1 to 9999.")
        }
        self.init(at: instant, user: user, device: device)
    }

    public static func == (left: Stamp, right: Stamp) -> Bool {
        left.instant == right.instant && left.user.hasSameBytes(as: right.user)
            && (left.device ?? "").hasSameBytes(as: right.device ?? "")
    }

    public func hash(into hasher: inout Hasher) {
        hasher.combine(instant)
    }
}
