import Foundation

let help: String =
    "Type a message, or /switch, /like N, /edit N TEXT, /photo FILE, /open N, /offline, /online, /status or /quit."

guard CommandLine.arguments.count == 3, let server = URL(string: CommandLine.arguments[1]) else {
    print("Usage: Chat SERVER FOLDER. `make chat` sets up both.")
    exit(2)
}
let folder: URL = URL(filePath: CommandLine.arguments[2])
var (mine, other): (Device, Device) = try (
    Device(of: "ann", server: server, folder: folder), Device(of: "bo", server: server, folder: folder)
)

try await other.join(link: mine.makeRoom(inviting: other.user))
for device in [mine, other] {
    device.isOnline = true
    _ = [Task { try await device.showMessages() }, Task { try await device.showRejections() }]
}
mine.say(help)

// Reading blocks, so it stays off the main actor.
while let line = await Task.detached(operation: { readLine() }).value {
    let words = line.split(separator: " ", maxSplits: 2).map(String.init) + ["", "", ""]
    do {
        switch words[0] {
        case "": continue
        case "/quit": exit(0)
        case "/switch":
            swap(&mine, &other)
            try mine.showStatus()
        case "/like": try await mine.like(words[1])
        case "/edit": try await mine.edit(words[1], to: words[2])
        case "/photo":
            let file = URL(filePath: words[1...].joined(separator: " ").trimmingCharacters(in: .whitespaces))
            try await mine.send(file.lastPathComponent, photo: file)
        case "/open": try await mine.openPhoto(words[1])
        case "/offline", "/online":
            mine.isOnline = words[0] == "/online"
            try mine.showStatus()
        case "/status": try mine.showStatus()
        case let word where word.hasPrefix("/"): mine.say(help)
        default: try await mine.send(line)
        }
    } catch {
        mine.say("\(error)")
    }
}
