import Foundation
import ZoneLogReplica
import ZoneLogWire

extension Command {
    private static let against: Option = Option(
        "--against", "STORE", help: "Also list where it differs from this store")

    static let device: Command = Command(
        name: "device", operands: ["DIRECTORY"],
        summary: "Show a replica's tokens and edits, from a bug report",
        details: """
            It reads a copy, so the files stay as they are. With --against, each zone is held against the store's as it was at
            the device's token. The device's unsent edits do not count as differences.
            As with every command, a store in an older format is migrated when it is opened.
            """,
        options: [against, .json, .maximumSize],
        examples: ["zonelog device ./report/replica --against ./store"]
    ) { arguments, output in
        guard !arguments.operands[0].isEmpty else { throw arguments.error("DIRECTORY is empty. Name one.") }
        let printer = try DevicePrinter(
            report: ReplicaReport(at: URL(fileURLWithPath: arguments.operands[0])), output: output)
        let store = try arguments[against].map { try arguments.openStore(at: $0, creating: false) }
        try printer.printZones()
        try printer.printEdits()
        if let store { try await printer.printDifferences(from: store) }
    }
}

/// With `--json`, each line has a `kind`.
private struct DevicePrinter {
    let report: ReplicaReport
    let output: Output

    func printZones() throws {
        let tokens = report.databaseTokens.map { ($0.key.description + "Token", $0.value.description) }.sorted {
            $0 < $1
        }
        try print(
            "device", in: nil, "The replica of \(Names.quoted(report.user))" + tokens.map { "\n  \($0) \($1)" }.joined()
        ) { json in
            json.member("user", report.user)
            for (name, token) in tokens { json.member(name, token) }
        }
        for zone in report.zones {
            let state = zone.standing + (zone.standing == "present" && !zone.isWhole ? ", still fetching" : "")
            try print(
                "zone", in: zone.id,
                "Zone \(zone.id): \(state), \(zone.recordCount.counting("record")), token \(zone.token?.description ?? "none")"
            ) { json in
                json.member("standing", zone.standing)
                json.member("isWhole", zone.isWhole)
                json.member("recordCount", zone.recordCount)
                json.member("syncToken", zone.token?.description)
            }
        }
    }

    func printEdits() throws {
        for zone in report.pendingZoneDeletions {
            try print("zoneDeletion", in: zone, "Pending: delete the zone \(zone)") { _ in }
        }
        for edit in report.pendingEdits {
            let text = "Pending (\(edit.stage)) in \(edit.zoneID): \(Self.text(of: edit.record, named: edit.recordID))"
            try print("pending", in: edit.zoneID, text) { json in
                json.member("stage", edit.stage)
                json.editMembers(edit.record, named: edit.recordID)
            }
        }
        for edit in report.rejectedEdits {
            let text = "Rejected in \(edit.zoneID): \(Self.text(of: edit.record, named: edit.recordID))"
            try print("rejected", in: edit.zoneID, text + "\n  " + Names.escaped("\(edit.error)")) { json in
                json.editMembers(edit.record, named: edit.recordID)
                json.member("code", "\(edit.error.code)")
                json.member("rule", edit.error.rule)
                json.member("reason", edit.error.message)
            }
        }
        guard !output.isJSON else { return }
        try output.line(
            "\(report.pendingEdits.count.counting("edit")) pending, and \(report.rejectedEdits.count.grouped) rejected."
        )
    }

    func printDifferences(from store: Store) async throws {
        for zone in report.zones where zone.token != nil {
            let differences: [ReplicaReport.Difference]
            do { differences = try await report.differences(in: zone, from: store) } catch let error as ZoneLogError
                where [.changeTokenExpired, .zoneNotFound, .userDeletedZone, .invalidArguments].contains(error.code)
            {
                let reason =
                    error.expiry.map { "its token has expired there (\($0))" }
                    ?? (error.code == .invalidArguments ? "its token is not from that store" : "the store lacks it")
                try print("notCompared", in: zone.id, "Zone \(zone.id) cannot be compared: \(reason).") { json in
                    json.member("code", "\(error.code)")
                    json.member("reason", reason)
                }
                continue
            }
            for difference in differences { try print(difference, in: zone.id) }
            guard !output.isJSON else { continue }
            try output.line(
                "Zone \(zone.id) differs from the store's at its token in \(differences.count.counting("record")).")
        }
    }

    private func print(_ difference: ReplicaReport.Difference, in zone: ZoneID) throws {
        let sides = [difference.onDevice, difference.onServer].map { record in
            record.map { "\($0), tag \($0.changeTag ?? "")" + ($0.parent.map { ", under \($0)" } ?? "") } ?? "absent"
        }
        try print(
            "difference", in: zone, "Differs: \(difference.recordID)\n  device  \(sides[0])\n  store   \(sides[1])"
        ) { json in
            json.member("recordName", difference.recordID.name)
            json.member("onDevice", difference.onDevice)
            json.member("onServer", difference.onServer)
        }
    }

    private static func text(of record: Record?, named id: Record.ID) -> String {
        guard let record else { return "delete \(id)" }
        let edits = record.changedKeys.map { "\(Names.escaped($0)): \(record[$0]?.description ?? "(removed)")" }
        let move = record.isParentChanged ? ["(parent): \(record.parent?.description ?? "(removed)")"] : []
        return "save \(Names.escaped(record.type)) \(id) {\((move + edits).joined(separator: ", "))}"
    }

    private func print(_ kind: String, in zone: ZoneID?, _ text: String, _ members: (inout JSONWriter) -> Void) throws {
        guard output.isJSON else { return try output.line(text) }
        try output.jsonLine { json in
            json.member("kind", kind)
            if let zone { json.zoneIDMember(zone) }
            members(&json)
        }
    }
}

extension JSONWriter {
    fileprivate mutating func editMembers(_ record: Record?, named id: Record.ID) {
        member("recordName", id.name)
        member("deleted", record == nil)
        member("record", record)
        array("changedKeys", record?.changedKeys ?? []) { $0.string($1) }
    }
    fileprivate mutating func member(_ name: String, _ record: Record?) {
        if let record { object(name) { $0.members(of: record) } }
    }
}
