import ZoneLog

extension Command {
    private static let repair: Option = Option(
        "--repair", help: "If a derived table is wrong, rebuild them all from the log")

    static let verify: Command = Command(
        name: "verify", operands: ["STORE"],
        summary: "Check every checksum, and every derived table against the log",
        details:
            "It rebuilds the tables in the temporary directory. It runs in a child process, which a damaged file may crash.",
        options: [repair, .json, .maximumSize],
        examples: ["zonelog verify ./store"]
    ) { arguments, output in
        try await Child.takeOver(reading: arguments.operands[0])
        let store = try arguments.openStore()
        var verification = try Progress.whileVerifying { try store.verify(progress: $0) }
        let repairs =
            arguments.has(repair) && verification.problems.allSatisfy(\.isRepairable) ? verification.problems : []
        if !repairs.isEmpty {
            for problem in repairs { StandardError.note("Repairing: \(problem)") }
            try await store.repair()
            verification = try Progress.whileVerifying { try store.verify(progress: $0) }
        }
        guard verification.problems.isEmpty else {
            let advice =
                verification.problems.allSatisfy(\.isRepairable) ? " The log is sound, so --repair can mend this." : ""
            throw ZoneLogError(.storeDamaged, verification.problems.map(\.description).joined(separator: " ") + advice)
        }
        try output.report(
            "The store is \(repairs.isEmpty ? "" : "repaired and ")sound: \(verification.summary).",
            Fact("commits", verification.commitCount), Fact("events", verification.eventCount),
            Fact("repairs", repairs.count))
    }
}

extension Verification {
    var summary: String { "\(commitCount.counting("commit")) and \(eventCount.counting("event"))" }
}

extension Progress {
    static func whileVerifying(_ work: ((Int) -> Void) throws -> Verification) rethrows -> Verification {
        var progress = Progress()
        defer { progress.clear() }
        return try work { progress.show("\($0.counting("event")) checked") }
    }
}
