import Foundation
import ZoneLogClient

struct Room: RecordModel {
    var id: Record.ID
    var messageCount: Int = 0
}

struct Message: RecordModel {
    var id: Record.ID = Record.ID(UUID().uuidString)
    /// A share takes in whatever is under its root.
    var parent: Record.ID?
    var text: String
    var photo: Asset?
    var likes: Int = 0
    var creatorUserRecordID: String?
}

/// One user's phone.
@MainActor final class Device {
    let user: String
    private let replica: Replica
    private let zone: ReplicaZone
    private let room: Record.ID = "lobby"
    private var syncing: Task<Void, any Error>?
    private var shown: [Message] = []

    init(of user: String, server: URL, folder: URL) throws {
        // An app would ask its sign-in provider here. It is asked again when the token expires.
        let transport = WebTransport(url: server, user: user) {
            try String(contentsOf: folder.appending(path: user + ".token"), encoding: .utf8).trimmingCharacters(
                in: .newlines)
        }
        self.user = user
        replica = try Replica(at: folder.appending(path: user), transport: transport)
        zone = replica.zone(ZoneID(name: "Chats", owner: "ann"))
    }

    /// - Returns: The link to send to the guest.
    func makeRoom(inviting guest: String) async throws -> String {
        try await replica.createZone(named: zone.id.name).save(Room(id: room))
        return try await zone.invite(guest, to: zone.share(room), permission: .readWrite).link
    }

    func join(link: String) async throws {
        try await replica.acceptShare(link: link)
    }

    var isOnline: Bool = false {
        didSet {
            syncing?.cancel()
            syncing = isOnline ? Task { [replica] in try await replica.run() } : nil
        }
    }

    func send(_ text: String, photo: URL? = nil) async throws {
        let message = Message(parent: room, text: text, photo: photo.map(Asset.init(fileURL:)))
        try await zone.transaction { edits in
            edits.save(message)
            edits.increment("messageCount", of: room)
        }
    }

    func like(_ number: String) async throws {
        try await zone.update(message(number).id, .increment("likes"))
    }

    /// The server's rule allows this only to the message's author.
    func edit(_ number: String, to text: String) async throws {
        var message = try message(number)
        message.text = text
        try await zone.save(message)
    }

    func openPhoto(_ number: String) async throws {
        guard let photo = try message(number).photo else { throw Mistake(description: "That message has no photo.") }
        say("The photo is in \(try await zone.file(for: photo).path)")
    }

    func showStatus() throws {
        let people = try zone.shares().flatMap(\.participants).map(\.user).joined(separator: ", ")
        let (count, unsent) = try (zone.model(Room.self, for: room).messageCount, replica.status().pendingEditCount)
        say("\(isOnline ? "Online" : "Offline"). Messages: \(count). Unsent edits: \(unsent). Guests: \(people).")
    }

    /// Prints each line of the chat that is new or has changed.
    func showMessages() async throws {
        var lines: [String] = []
        for try await newest in zone.observe(Message.self, where: .equal(.parent, room), newest: 50) {
            shown = newest.reversed()
            let latest = shown.enumerated().map { index, message in
                "\(index + 1). \(message.creatorUserRecordID ?? user): \(message.text)"
                    + (message.photo == nil ? "" : " [photo]")
                    + (message.likes == 0 ? "" : " +\(message.likes)")
            }
            for line in latest where !lines.contains(line) { say(line) }
            lines = latest
        }
    }

    func showRejections() async throws {
        for await update in replica.updates() where update.status.rejectedEditCount > 0 {
            for edit in try replica.rejectedEdits() {
                say("Refused\(edit.error.rule.map { " by the rule " + $0 } ?? ""): \(edit.error.message)")
                try await replica.dismiss(edit)
            }
        }
    }

    func say(_ text: String) {
        // Another user's text must not steer the terminal.
        let safe = text.unicodeScalars.map { $0.properties.generalCategory == .control ? "\u{FFFD}" : String($0) }
            .joined()
        FileHandle.standardOutput.write(Data("[\(user)'s phone] \(safe)\n".utf8))
    }

    private func message(_ number: String) throws -> Message {
        guard let place = Int(number), place > 0, place <= shown.count else {
            throw Mistake(description: "There is no message \(number).")
        }
        return shown[place - 1]
    }
}

struct Mistake: Error, CustomStringConvertible {
    let description: String
}
