import Foundation
import ZoneLogBytes

/// Who made a change, from which device, and when.
public struct Stamp: Hashable, Sendable {
    package let instant: Instant
    /// The name that the host gave. In a shared zone, it may be a participant's.
    public let user: String
    /// Nil if the caller named none.
    public let device: String?

    /// To the microsecond. It never decreases within a zone.
    public var time: Date { instant.date }

    package init(at instant: Instant, user: String, device: String?) {
        self.instant = instant
        self.user = user
        self.device = device
    }

    public static func == (left: Stamp, right: Stamp) -> Bool {
        left.instant == right.instant && left.user.hasSameBytes(as: right.user)
            && (left.device ?? "").hasSameBytes(as: right.device ?? "")
    }

    public func hash(into hasher: inout Hasher) {
        hasher.combine(instant)
    }
}
