import Foundation
import ZoneLog
import ZoneLogWire

extension Command {
    fileprivate static let importing: Option = Option(
        "--import", help: #"Let each batch give its "user" and "device", to load another system's history"#)

    static let modify: Command = Command(
        name: "modify", operands: ["STORE", "ZONE", "[FILE]"],
        summary: "Apply batches of saves and deletions",
        details: """
            Each batch is the JSON body of a CloudKit Web Services records/modify request, and one atomic commit.
            It may also have a "time" and a "requestID". Without FILE, batches come from standard input.
            A missing store or zone is created. The command stops at the first batch that fails.
            """,
        options: [.device, importing] + Option.common,
        examples: [
            """
            echo '{"operations":[{"operationType":"create","record":
                {"recordName":"a","recordType":"Note","fields":{"title":{"value":"Milk"}}}}]}' |
                zonelog modify ./store Notes
            """
        ]
    ) { arguments, output in
        var importer = try BatchImporter(arguments: arguments, output: output)
        try await importer.run()
    }
}

private struct BatchImporter {
    private let arguments: Arguments
    private let output: Output
    private let zoneID: ZoneID
    private var batches: JSONSplitter
    /// Opened once there is a batch to apply, so that input that cannot be read creates no store.
    private var zone: Zone?
    private var committedCount: Int = 0
    private var itemCount: Int = 0
    private var notes: Set<String> = []

    /// JSON takes several times the bytes of the records in it.
    private static let maximumBatchBytes: Int = 4 * Limits().modifyBytes

    init(arguments: Arguments, output: Output) throws {
        self.arguments = arguments
        self.output = output
        zoneID = try arguments.zoneID()
        batches = JSONSplitter(
            maximumBytes: Self.maximumBatchBytes, read: try Descriptor.reading(arguments.operand(2)).read)
    }

    mutating func run() async throws {
        var progress = Progress()
        var token: ChangeToken?
        do {
            while let json = try batches.next() {
                var ignored: [String: String] = [:]
                let batch = try ModifyBody(json: json, zone: zoneID, origin: batches.start) { ignored[$1] = $0 }
                for (ours, key) in ignored {
                    noteOnce(#"A key \#(Names.quoted(key)) was ignored, since "\#(ours)" cannot have its value."#)
                }
                token = try await apply(batch)
                progress.show("\(committedCount.counting("batch", plural: "batches")) committed")
            }
        } catch is ClosedPipe {
            // Unlike a listing, an import that stops early must not look finished.
            throw ZoneLogError(.storageFailure, "The output was closed. \(committedSoFar)")
        } catch var error as ZoneLogError {
            if output.isJSON, !error.itemErrors.isEmpty {
                try? printJSON(error.itemErrors.map { .failed($0) }, token: try? zone?.currentToken())
            }
            let line = if case .line(let number) = error.mistake { number } else { batches.line }
            error.message = "Line \(line): \(error.message) \(committedSoFar)"
            throw error
        }
        progress.clear()
        guard !output.isJSON else { return }
        guard let token else { return try output.line("The input has no batches, so nothing was written.") }
        try output.line(
            "Committed \(committedCount.counting("batch", plural: "batches")) with \(itemCount.counting("operation")). "
                + "The zone's token is \(token)")
    }

    private var committedSoFar: String {
        "\(committedCount.counting("batch was", plural: "batches were")) committed."
    }

    private mutating func apply(_ batch: ModifyBody) async throws -> ChangeToken {
        let author = try arguments.has(Command.importing) ? batch.importedAuthor() : nil
        if author == nil && batch.namesAuthor {
            noteOnce(#"A batch has "user" or "device", which count only with --import."#)
        }
        if let time = batch.time, time > Date() + 86_400 {
            noteOnce("A batch's time is in the future. No later commit in the zone can have an earlier one.")
        }
        if let seconds = batch.time?.timeIntervalSince1970, (1e6..<1e7).contains(seconds) {
            noteOnce("A batch's time is early in 1970. A number is read as milliseconds, and not as seconds.")
        }
        var zone = try zone ?? arguments.openZone(creatingStore: true)
        self.zone = zone
        if let author {
            zone = try zone.importing(
                as: author.user ?? arguments.userName, device: author.device ?? arguments[.device])
        }
        let options = ModifyOptions(requestID: batch.requestID, time: batch.time, createsZone: true)
        let result: ModifyResult
        do {
            result = try await zone.modify(batch.modifications, options: options)
        } catch let error as ZoneLogError {
            throw batch.locating(error)
        }
        committedCount += 1
        itemCount += result.items.count
        if output.isJSON { try printJSON(result.items, token: result.token) }
        return result.token
    }

    private mutating func noteOnce(_ text: String) {
        if notes.insert(text).inserted { StandardError.note(text) }
    }

    /// At once, since whoever feeds the input may be waiting for the answer.
    private func printJSON(_ items: [ModifyResult.Item], token: ChangeToken?) throws {
        try output.jsonLine { json in
            json.array("records", items) { $0.item($1) }
            json.member("syncToken", token?.description)
        }
        try output.flush()
    }
}
