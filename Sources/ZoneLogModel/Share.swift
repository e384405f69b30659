import ZoneLogBytes

/// Lets other users into a zone, or into one record and everything under it by `parent`.
public struct Share: Hashable, Sendable {
    /// What a participant may do. Later versions may add permissions.
    public struct Permission: Hashable, Sendable, CustomStringConvertible {
        public let description: String

        /// They can read what is shared, but cannot save or delete.
        public static let readOnly: Permission = Permission(description: "readOnly")
        /// They can save and delete within what is shared. Only the owner can change the share itself.
        public static let readWrite: Permission = Permission(description: "readWrite")

        package static func named(_ name: String) -> Permission? {
            [readOnly, readWrite].first { $0.description == name }
        }
    }

    /// Someone who was invited or came by the link. The owner is never one.
    public struct Participant: Hashable, Sendable {
        /// The name that the host knows them by, unique within the share.
        public let user: String
        /// Their invitation's, or the link's if they were not invited.
        public package(set) var permission: Permission
        /// Until then, they see nothing.
        public package(set) var hasAccepted: Bool
        /// False for one who came by the link, and who has its permission for as long as it is open.
        public package(set) var isInvited: Bool

        /// For a transport to return.
        public init(user: String, permission: Permission, hasAccepted: Bool, isInvited: Bool) {
            self.user = user
            self.permission = permission
            self.hasAccepted = hasAccepted
            self.isInvited = isInvited
        }

        public static func == (left: Participant, right: Participant) -> Bool {
            left.user.hasSameBytes(as: right.user)
                && (left.permission, left.hasAccepted, left.isInvited) == (
                    right.permission, right.hasAccepted, right.isInvited
                )
        }
    }

    /// The owner's zone. A participant passes it to `zone(_:)` of their shared database.
    public package(set) var zoneID: ZoneID
    /// Nil if the whole zone is shared.
    public package(set) var root: Record.ID?
    /// URL-safe text that cannot be guessed. A participant accepts the share with it.
    public package(set) var link: String
    /// What anyone with the link may do, or nil if only those invited can accept.
    public package(set) var linkPermission: Permission?
    /// Everyone but the owner.
    public package(set) var participants: [Participant] = []
    /// To a web client a share is a record. This is the name that it gave it, and its fields as JSON.
    package var recordName: String?
    package var recordFields: String?

    package static var zoneShareName: String { "cloudkit.zoneshare" }
    package static var webPrefix: String { "Share-" }
    /// The name that web clients know it by, and that a feed gives when it ends.
    public var recordID: Record.ID {
        Record.ID(recordName ?? (root == nil ? Self.zoneShareName : Self.webPrefix + link))
    }

    /// For a transport to return.
    public init(
        zoneID: ZoneID, root: Record.ID?, link: String, linkPermission: Permission? = nil,
        participants: [Participant] = [], recordID: Record.ID? = nil
    ) {
        (self.zoneID, self.root, self.link) = (zoneID, root, link)
        (self.linkPermission, self.participants) = (linkPermission, participants)
        if recordID != self.recordID { recordName = recordID?.name }
    }

    package subscript(user: String) -> Participant? {
        get { participants.first { $0.user.hasSameBytes(as: user) } }
        set {
            if let place = participants.firstIndex(where: { $0.user.hasSameBytes(as: user) }) {
                if let newValue { participants[place] = newValue } else { participants.remove(at: place) }
            } else if let newValue {
                participants.append(newValue)
            }
        }
    }

    /// Those who came by the link get its new permission, or go if it is closed.
    package mutating func setLinkPermission(_ permission: Permission?) {
        linkPermission = permission
        for participant in participants where !participant.isInvited {
            self[participant.user] = permission.map {
                Participant(user: participant.user, permission: $0, hasAccepted: true, isInvited: false)
            }
        }
    }

    /// Those who can see it.
    package var members: [Participant] { participants.filter(\.hasAccepted) }
}
