/// Who is calling.
struct Author: Sendable {
    let user: String
    let device: String?
    /// The schema's roles that the host says they have.
    var roles: Set<String> = []
    var isAnonymous: Bool = false
    /// The host itself, which grants do not bind.
    var isOperator: Bool = false
    /// Another server of the host's, in the public database.
    var isServer: Bool = false
    /// The zone's owner is writing under this name, to import another system's history.
    var standsInForOwner: Bool = false

    var hasQuota: Bool { !isOperator && !isServer }

    static let `operator`: Author = Author(user: "_operator", device: nil, isOperator: true)

    func validate() throws(ZoneLogError) {
        try Names.validate(user, as: "user name")
        guard !UserName.isErased(user) else {
            throw ZoneLogError(
                .invalidArguments, "The name \(Names.quoted(user)) stands for an erased user. Nobody can take it.")
        }
        if let device { try Names.validate(device, as: "device name") }
    }

    func stamp(at instant: Instant) -> Stamp {
        Stamp(at: instant, user: user, device: device)
    }
}

extension ZoneLogError {
    static var notSignedIn: ZoneLogError {
        ZoneLogError(.notAuthenticated, "Someone who is not signed in can only read. Sign in first.")
    }
}
