/// Something that PostgreSQL or object storage did not do. It names hosts and users, so it is for the operator.
struct Outage: Error, CustomStringConvertible {
    enum Kind: Equatable {
        /// The connection has ended, or was never made.
        case lost
        case silent
        /// With PostgreSQL's SQLSTATE, or S3's code.
        case refused(String)
    }

    let kind: Kind
    let description: String

    var isLockTimeout: Bool { kind == .refused("55P03") }
}
