import Foundation
import ZoneLog

/// Invents a team's chat, a day at a time: messages are sent, reacted to, edited and now and then deleted.
///
/// It is the same on every run, so the manual can refer to it.
struct ChatHistory {
    struct Commit {
        let time: Date
        let device: String
        let modifications: [Modification]
    }

    private struct Message {
        let name: String
        var reactions: Int64 = 0
    }

    static let dayCount: Int = 1_096
    private static let start: Date = Date(timeIntervalSince1970: 1_640_995_200)
    private static let chats: [String] = ["general", "design", "backend", "support", "releases", "random"]
    private static let people: [String] = ["ann", "bo", "chen", "dara", "eli"]
    private static let devices: [String] = ["phone", "laptop", "tablet"]
    private static let openings: [String] = [
        "Could someone look at", "I just pushed a fix for", "Still puzzled by", "Good news about",
        "Notes from today on",
        "Who knows the history of", "I have a sketch for", "Let us talk tomorrow about",
    ]
    private static let subjects: [String] = [
        "the login screen", "the slow first sync", "the spring release", "the photo picker", "the flaky test",
        "the new onboarding", "the billing page", "offline mode", "the lunch order",
    ]

    private let changesPerDay: Int
    private var dayNumber: Int = 0
    private var messageCount: Int = 0
    /// People only go back to these.
    private var recent: [Message] = []
    private var randomState: UInt64 = 2_022

    init(eventCount: Int) {
        changesPerDay = max(1, eventCount / Self.dayCount)
    }

    mutating func nextDay() -> [Commit]? {
        guard dayNumber < Self.dayCount else { return nil }
        var modifications =
            dayNumber == 0 ? Self.chats.map { .save(Self.chat(named: $0), savePolicy: .changedKeys) } : [Modification]()
        var untouched = recent.suffix(3 * changesPerDay).map(\.self)
        recent = []
        var changed: [Message] = []
        for _ in 0..<changesPerDay {
            guard !untouched.isEmpty, random(below: 100) >= 30 else {
                modifications.append(newMessage())
                continue
            }
            var message = untouched.remove(at: random(below: untouched.count))
            if random(below: 100) < 4 {
                modifications.append(.delete(Record.ID(message.name)))
            } else {
                modifications.append(edit(&message))
                changed.append(message)
            }
        }
        recent = untouched + changed + recent
        if dayNumber % 30 == 29 {
            var chat = Record(type: "Chat", name: pick(Self.chats))
            chat["topic"] = .string(pick(Self.subjects))
            modifications.append(.save(chat, savePolicy: .changedKeys))
        }
        modifications += offsiteModifications()
        defer { dayNumber += 1 }
        let time = Self.start + TimeInterval(dayNumber * 86_400 + 9 * 3_600 + random(below: 8 * 3_600))
        return [Commit(time: time, device: pick(Self.devices), modifications: modifications)] + incident(after: time)
    }

    /// For the manual to investigate: one Tuesday, a bad build blanks some titles and deletes a chat. Someone then mends one title.
    private func incident(after time: Date) -> [Commit] {
        func retitling(_ names: [String], as title: String) -> [Modification] {
            names.map { name in
                var chat = Record(type: "Chat", name: name)
                chat["title"] = .string(title)
                return .save(chat, savePolicy: .changedKeys)
            }
        }
        switch dayNumber {
        case 528:
            return [
                Commit(
                    time: time + 600, device: "beta",
                    modifications: retitling(["design", "offsite", "support"], as: "")),
                Commit(time: time + 660, device: "beta", modifications: [.delete("offsite")]),
            ]
        case 529:
            return [Commit(time: time + 600, device: "phone", modifications: retitling(["support"], as: "Help desk"))]
        default: return []
        }
    }

    /// The chat that is to be deleted, with a message that someone still needs.
    private func offsiteModifications() -> [Modification] {
        var address = Record(type: "Message", name: "offsite-address", parent: "offsite")
        switch dayNumber {
        case 506:
            address["chat"] = .reference(to: "offsite", action: .deleteSelf)
            address["author"] = "dara"
            address["text"] = "We meet at 12 Harbour Street"
            return [.save(Self.chat(named: "offsite")), .save(address)]
        case 520:
            address["text"] = "We meet at 21 Harbour Street"
            return [.save(address, savePolicy: .changedKeys)]
        default:
            return []
        }
    }

    private static func chat(named name: String) -> Record {
        var chat = Record(type: "Chat", name: name)
        chat["title"] = .string(name.capitalized)
        return chat
    }

    private mutating func newMessage() -> Modification {
        messageCount += 1
        let chat = Record.ID(pick(Self.chats))
        var message = Record(type: "Message", name: "message-\(messageCount)", parent: chat)
        message["chat"] = .reference(to: chat, action: .deleteSelf)
        message["author"] = .string(pick(Self.people))
        message["text"] = .string(sentence())
        recent.append(Message(name: message.id.name))
        return .save(message)
    }

    private mutating func edit(_ message: inout Message) -> Modification {
        var record = Record(type: "Message", name: message.name)
        if random(below: 5) == 0 {
            record["text"] = .string(sentence() + " (edited)")
        } else {
            message.reactions += 1
            record["reactions"] = .int64(message.reactions)
        }
        return .save(record, savePolicy: .changedKeys)
    }

    private mutating func sentence() -> String {
        "\(pick(Self.openings)) \(pick(Self.subjects))"
    }

    private mutating func pick(_ options: [String]) -> String {
        options[random(below: options.count)]
    }

    /// A linear congruential generator: unlike the standard library's helpers, it cannot change with the toolchain.
    private mutating func random(below bound: Int) -> Int {
        randomState = randomState &* 6_364_136_223_846_793_005 &+ 1_442_695_040_888_963_407
        return Int(randomState >> 33) % bound
    }
}
