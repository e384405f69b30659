import ZoneLogModel

/// What a failure means for a sync.
extension ZoneLogError {
    var isZoneGone: Bool { code == .zoneNotFound || code == .userDeletedZone }

    /// Whether the zone cannot be followed on from the token that the device has.
    var voidsToken: Bool { isZoneGone || code == .changeTokenExpired }

    var affectsEveryZone: Bool {
        [.networkFailure, .authenticationFailed, .notAuthenticated, .requestRateLimited, .storeClosed].contains(code)
            || retryAfter != nil
    }

    var isAboutCredential: Bool { code == .authenticationFailed || code == .notAuthenticated }

    /// Whether the server has refused what was asked, and would again.
    var isVerdict: Bool {
        [.limitExceeded, .quotaExceeded, .invalidArguments, .permissionFailure, .serverRejectedRequest].contains(code)
            && !isRefusedByProxy
    }
}

/// The replica's own.
extension ZoneLogError {
    static var replicaClosed: ZoneLogError { ZoneLogError(.storeClosed, "The replica is closed.") }

    static func notHeld(_ zone: ZoneID) -> ZoneLogError {
        ZoneLogError(.zoneNotFound, "This device has no zone \(zone). Create it, or sync first.")
    }

    static func retyped(_ record: Record) -> ZoneLogError {
        ZoneLogError(
            .serverRejectedRequest,
            "The record \(record.id) has another type than \(record.type). To change its type, delete it first.",
            recordID: record.id)
    }

    static var outcomeLost: ZoneLogError {
        ZoneLogError(
            .serverResponseLost,
            "The edit was sent, but the answer was lost and cannot be had again, and the record does not show whether it was applied. Make it again if it is still wanted."
        )
    }

    static var answerToAnotherRequest: ZoneLogError {
        ZoneLogError(
            .networkFailure,
            "The answer is not to the request that was sent. Check any proxy or cache between this device and the server."
        )
    }
}
