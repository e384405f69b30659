import Foundation
import ZoneLog

extension Command {
    private static let assets: Option = Option("--assets", "DIRECTORY", help: "Also save the records' assets there")

    static let fetch: Command = Command(
        name: "fetch", operands: ["STORE", "ZONE", "NAME…"],
        summary: "Print records by name",
        details: "If any is missing, the others are printed and the command fails.",
        options: [.keys, .at, assets] + Option.common,
        examples: ["zonelog fetch ./store Chats general --keys title,topic"]
    ) { arguments, output in
        let ids = arguments.operands.dropFirst(2).map { Record.ID($0) }
        let (zone, keys) = (try arguments.openZone(), arguments.list(.keys))
        let fetched =
            try arguments.point(.at, in: zone).map { try zone.snapshot(at: $0).records(for: ids, desiredKeys: keys) }
            ?? zone.records(for: ids, desiredKeys: keys)
        for record in arguments.has(assets) ? fetched.records : [] {
            var progress = Progress()
            let files = try await zone.downloadAssets(of: record, into: URL(fileURLWithPath: arguments[assets] ?? "")) {
                progress.show("\(record.id): \(Int($0 * 100))%")
            }
            for (key, urls) in files.sorted(by: { $0.key < $1.key }) {
                StandardError.note(
                    "Saved \(key) of \(record.id) as \(urls.map(\.relativePath).joined(separator: ", "))")
            }
        }
        if output.isJSON {
            try output.jsonLine { json in
                json.array("records", fetched.items) { json, result in
                    switch result {
                    case .success(let record): json.record(record)
                    case .failure(let error): json.error(error)
                    }
                }
                json.member("syncToken", fetched.token.description)
            }
        } else {
            for record in fetched.records { try printInFull(record, to: output) }
        }

        let missing = zip(ids, fetched.items).filter { (try? $1.get()) == nil }.map(\.0.description)
        guard missing.isEmpty else {
            throw ZoneLogError(.unknownItem, "The zone has no record \(missing.joined(separator: " or ")).")
        }
    }

    private static func printInFull(_ record: Record, to output: Output) throws {
        try output.line(output.styled(record.type, .cyan) + " " + output.styled(Names.escaped(record.id.name), .bold))
        let system = [
            ("(parent)", record.parent?.description), ("(created)", record.created?.readable),
            ("(modified)", record.modified?.readable), ("(tag)", record.changeTag),
        ]
        var rows: [[Columns.Cell]] = record.fields.sorted { $0.key < $1.key }.map {
            [.init($0.key), .init($0.value.inFull)]
        }
        for case (let name, let text?) in system { rows.append([.init(name, .dim), .init(text, .dim)]) }
        try output.table(rows, indent: 2)
    }
}
