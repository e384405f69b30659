import Foundation
import ZoneLogModel

// How CloudKit Web Services spells the model.

extension Value.Kind {
    var wireName: String {
        switch self {
        case .string: "STRING"
        case .int64: "INT64"
        case .double: "DOUBLE"
        case .date: "TIMESTAMP"
        case .bytes: "BYTES"
        case .location: "LOCATION"
        case .reference: "REFERENCE"
        case .asset: "ASSETID"
        }
    }
}

extension Reference.Action {
    static let wireNames: [(name: String, action: Reference.Action)] = [
        ("NONE", .none), ("DELETE_SELF", .deleteSelf), ("VALIDATE", .validate),
    ]
}

extension ZoneLogError.Code {
    package var wireName: String {
        switch self {
        case .invalidArguments, .limitExceeded, .serverRejectedRequest, .badDatabase, .alreadyShared,
            .assetNotAvailable, .assetFileNotFound:
            "BAD_REQUEST"
        case .serverRecordChanged: "CONFLICT"
        case .unknownItem: "NOT_FOUND"
        case .batchRequestFailed: "ATOMIC_ERROR"
        case .referenceViolation: "VALIDATING_REFERENCE_ERROR"
        case .changeTokenExpired: "CHANGE_TOKEN_EXPIRED"
        case .zoneNotFound, .userDeletedZone: "ZONE_NOT_FOUND"
        case .permissionFailure: "ACCESS_DENIED"
        case .notAuthenticated: "AUTHENTICATION_REQUIRED"
        case .authenticationFailed: "AUTHENTICATION_FAILED"
        case .requestRateLimited: "THROTTLED"
        case .storeFull, .quotaExceeded: "QUOTA_EXCEEDED"
        case .serviceUnavailable, .storeClosed: "TRY_AGAIN_LATER"
        default: "INTERNAL_ERROR"
        }
    }
}

extension ZoneLogError {
    /// In whole seconds. A host can throw any delay, and one that no integer holds is left out.
    package var wireRetryAfter: Int? { retryAfter.flatMap { Int(exactly: $0.rounded(.up)) } }
}

extension Date {
    /// Milliseconds from 1970 to 2001, where `Date` counts from. Converting there keeps whole milliseconds exact.
    private static var referenceMilliseconds: Double { 978_307_200_000 }

    package init(wireMilliseconds: Int64) {
        self.init(timeIntervalSinceReferenceDate: (Double(wireMilliseconds) - Self.referenceMilliseconds) / 1_000)
    }

    /// The nearest whole millisecond since 1970.
    package var wireMilliseconds: Int64 {
        Int64(exactly: (timeIntervalSinceReferenceDate * 1_000).rounded() + Self.referenceMilliseconds) ?? 0
    }
}

extension Share.Permission {
    package var webName: String { self == .readWrite ? "READ_WRITE" : "READ_ONLY" }

    package static func named(onWeb name: String?) -> Share.Permission? {
        [readOnly, readWrite].first { $0.webName == name }
    }
}

extension Share {
    /// To a web client a share is a record of this type.
    package static var recordType: String { "cloudkit.share" }
}
