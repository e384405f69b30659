import Foundation
import ZoneLogClient

/// Usage: zonelog-test-device DIRECTORY URL TOKEN PREFIX COUNT
///
/// Stays in sync while it makes that many transactions, and prints each one's name once it has returned. A transaction creates three
/// records and adds one to a counter. It ends once nothing is pending, and fails if anything was rejected.
@main
enum Device {
    static func main() async throws {
        let arguments = CommandLine.arguments
        guard arguments.count == 6, let url = URL(string: arguments[2]), let count = Int(arguments[5]) else { exit(2) }
        let replica = try Replica(
            at: URL(fileURLWithPath: arguments[1]),
            transport: WebTransport(url: url, user: "local", token: arguments[3]))
        let zone = replica.zone(named: "Zone")
        if try zone.recordIfPresent(for: "counter") == nil { try await replica.sync() }
        let live = Task { try await replica.run() }
        for name in (0..<count).map({ arguments[4] + String($0) }) {
            try await zone.transaction { edits in
                for part in 0..<3 { edits.save(Record(type: "Note", name: "\(name).\(part)")) }
                edits.increment("count", of: "counter")
            }
            try FileHandle.standardOutput.write(contentsOf: Data("\(name)\n".utf8))

        }
        try await replica.sync()
        live.cancel()
        exit(try replica.rejectedEdits().isEmpty && replica.status().pendingEditCount == 0 ? 0 : 1)
    }
}
