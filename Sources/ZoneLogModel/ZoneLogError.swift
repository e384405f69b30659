import Foundation
import ZoneLogBytes

/// Every failure that ZoneLog reports. A cancelled task gets Swift's `CancellationError` instead.
public struct ZoneLogError: Error, Sendable {
    /// What went wrong, by CloudKit's name where it has one. Later versions may add codes.
    public struct Code: Hashable, Sendable, CustomStringConvertible {
        public let description: String

        /// Reads a `description`.
        public init(_ name: String) {
            description = name
        }

        /// A name, value, token or option breaks a rule.
        public static let invalidArguments: Code = Code("invalidArguments")
        /// The server's record is not the one the change was based on. `serverRecord` holds it.
        public static let serverRecordChanged: Code = Code("serverRecordChanged")
        /// The record does not exist.
        public static let unknownItem: Code = Code("unknownItem")
        /// This item was fine, but another in its atomic batch failed.
        public static let batchRequestFailed: Code = Code("batchRequestFailed")
        /// A `parent` or a `validate` reference would be left without its target, or parents would form a cycle.
        public static let referenceViolation: Code = Code("referenceViolation")
        /// The call is past one of the store's `Limits`.
        public static let limitExceeded: Code = Code("limitExceeded")
        /// The token's history is gone, for the reason in `expiry`. Fetch again without a token.
        public static let changeTokenExpired: Code = Code("changeTokenExpired")
        /// The zone was never created, or was deleted.
        public static let zoneNotFound: Code = Code("zoneNotFound")
        /// The zone was purged. Devices should erase their copy and not upload it again.
        public static let userDeletedZone: Code = Code("userDeletedZone")
        /// The request is well formed but not allowed, such as changing a record's type.
        public static let serverRejectedRequest: Code = Code("serverRejectedRequest")
        /// The user may not do this to that record or zone.
        public static let permissionFailure: Code = Code("permissionFailure")
        /// The call needs a signed-in user.
        public static let notAuthenticated: Code = Code("notAuthenticated")
        /// A record would be in two shares.
        public static let alreadyShared: Code = Code("alreadyShared")
        /// The zone's owner would go past `Limits.userBytes`.
        public static let quotaExceeded: Code = Code("quotaExceeded")
        /// The asset is not in the zone, or not in a record that the user can see.
        public static let assetNotAvailable: Code = Code("assetNotAvailable")
        /// The file of an `Asset(fileURL:)` cannot be read.
        public static let assetFileNotFound: Code = Code("assetFileNotFound")
        /// This database does not support the call.
        public static let badDatabase: Code = Code("badDatabase")
        /// The store cannot take the call just now. Try again.
        public static let serviceUnavailable: Code = Code("serviceUnavailable")
        /// The caller has sent too many requests. Try again after `retryAfter`.
        public static let requestRateLimited: Code = Code("requestRateLimited")
        /// The credential is missing, wrong or revoked.
        public static let authenticationFailed: Code = Code("authenticationFailed")
        /// The server could not be reached, or its answer was lost.
        public static let networkFailure: Code = Code("networkFailure")
        /// A replica's edit may or may not have been applied, and the server no longer knows which.
        public static let serverResponseLost: Code = Code("serverResponseLost")
        /// There is no store in the directory.
        public static let storeNotFound: Code = Code("storeNotFound")
        /// The directory holds something else, or a store in a newer format.
        public static let incompatibleStore: Code = Code("incompatibleStore")
        /// Stored bytes fail their checksum or are missing.
        public static let storeDamaged: Code = Code("storeDamaged")
        /// The disk is full, or the store has reached its `maximumSize`. Nothing was written.
        public static let storeFull: Code = Code("storeFull")
        /// The store has been closed.
        public static let storeClosed: Code = Code("storeClosed")
        /// The system refused to read, write or sync a file.
        public static let storageFailure: Code = Code("storageFailure")
    }

    /// Why a token expired.
    public struct Expiry: Hashable, Sendable, CustomStringConvertible {
        public let description: String

        /// The history after the token has been compacted.
        public static let compacted: Expiry = Expiry(description: "compacted")
        /// The token's zone was deleted, and another was created with its name.
        public static let zoneRecreated: Expiry = Expiry(description: "zoneRecreated")
        /// The token saw commits that this store lacks, as after restoring an older backup.
        public static let restored: Expiry = Expiry(description: "restored")
    }

    /// Branch on this, and not on `message`, which is for people.
    public let code: Code
    /// What was wrong, and what to do about it.
    public package(set) var message: String
    /// The record that the error is about, if it is about one.
    public package(set) var recordID: Record.ID?
    /// With `serverRecordChanged`, the current record. Apply your edits to it and save that.
    public package(set) var serverRecord: Record?
    /// With `changeTokenExpired`, the reason.
    public package(set) var expiry: Expiry?
    /// With `permissionFailure`, the name of the store's rule that refused the record, if one did.
    public package(set) var rule: String?
    /// The seconds after which a server asks to be tried again.
    public package(set) var retryAfter: TimeInterval?
    /// When an atomic batch fails, each item's own error, in the batch's order. This error repeats the first culprit's.
    public package(set) var itemErrors: [ZoneLogError] = []
    /// Whether something before the server turned the request away. It says nothing of what the server would answer.
    package var isRefusedByProxy: Bool = false
    /// The name of the limit that refused the call, from a fixed list.
    package var limit: String?
    package var mistake: Mistake?

    /// For a test's transport to throw.
    public init(code: Code, message: String, retryAfter: TimeInterval? = nil) {
        self.init(code, message, retryAfter: retryAfter)
    }

    /// For a transport to pass on what a server has said.
    public init(
        code: Code, message: String, recordID: Record.ID?, serverRecord: Record? = nil, expiry: Expiry? = nil,
        rule: String? = nil, retryAfter: TimeInterval? = nil
    ) {
        self.init(code, message, recordID: recordID, serverRecord: serverRecord, expiry: expiry, retryAfter: retryAfter)
        self.rule = rule
    }

    package init(
        _ code: Code, _ message: String, recordID: Record.ID? = nil, serverRecord: Record? = nil, expiry: Expiry? = nil,
        retryAfter: TimeInterval? = nil
    ) {
        self.retryAfter = retryAfter
        self.code = code
        self.message = message
        self.recordID = recordID
        self.serverRecord = serverRecord
        self.expiry = expiry
    }
}

extension ZoneLogError: CustomStringConvertible, LocalizedError {
    public var description: String { "\(code): \(message)" }
    public var errorDescription: String? { description }
}

extension ZoneLogError {
    /// Its code, message and rule, for a receipt or a replica to keep.
    package func encodeVerdict(into writer: inout ByteString) {
        // No code has these names. The second is for the rest of a transaction that a rule refused.
        for text in rule.map({ [code == .batchRequestFailed ? "ruled out" : "rule", $0] }) ?? [code.description] {
            writer.string(text)
        }
        writer.string(message)
    }

    package init(verdictFrom reader: inout ByteReader) throws(MalformedBytes) {
        let code = try reader.string()
        let rule = code == "rule" || code == "ruled out" ? try reader.string() : nil
        self.init(
            rule == nil ? Code(code) : code == "rule" ? .permissionFailure : .batchRequestFailed, try reader.string())
        self.rule = rule
    }
}

extension ZoneLogError.Code {
    /// Lets a `catch` clause name a code: `catch ZoneLogError.Code.changeTokenExpired`.
    public static func ~= (code: Self, error: any Error) -> Bool {
        (error as? ZoneLogError)?.code == code
    }
}
