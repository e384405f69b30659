import Foundation
import Testing
import ZoneLog

/// What public calls answer, as lines to compare with those that the release gave.
///
/// Its wording is as fixed as the samples are. It takes no text from a message or a `description`, which may change.
struct Transcript {
    private var lines: [String] = []

    var text: String { lines.map { $0 + "\n" }.joined() }

    mutating func section(_ title: String) {
        lines += lines.isEmpty ? ["# \(title)"] : ["", "# \(title)"]
    }

    mutating func add(_ line: String) {
        lines.append(line)
    }

    mutating func add(_ record: Record) {
        add(
            "\(record.type) \(Spelt.version(record))" + (record.parent.map { " under \(Spelt.text($0.name))" } ?? "")
                + ", created \(Spelt.stamp(record.created)), modified \(Spelt.stamp(record.modified))")
        for (key, value) in record.fields.sorted(by: { $0.key < $1.key }) { add("    \(key): \(Spelt.value(value))") }
    }

    /// Format 1 kept a log for each participant, which has been folded away. So one who is behind gets every record again,
    /// and one notification from the store itself.
    static func answers(in samples: Samples, of format: Int) throws -> String {
        let released = try samples.text("expected-answers.txt")
        guard format == 1 else { return released }
        return released.replacing(
            /saved "ferry" (\w+)\ndeleted Note "hotel"\n/,
            with: {
                "deleted Note \"hotel\"\nsaved \"trip\" 2hjrxpv0uv2me\nsaved \"map\" 2hjrxpv0uv2mk\nsaved \"ferry\" \($0.1)\n"
            }
        ).replacing("bo shared shared ann/Family not to desk", with: "bo shared shared ann/Family")
    }

    /// Shows only the first difference, since a whole transcript would bury it.
    func expect(toEqual expected: String, sourceLocation: SourceLocation = #_sourceLocation) {
        let (found, wanted) = (lines + ["", "the end"], expected.components(separatedBy: "\n") + ["the end"])
        guard let index = zip(found, wanted).map(==).firstIndex(of: false) else { return }
        let title = wanted[...index].last { $0.hasPrefix("# ") } ?? ""
        Issue.record(
            "Line \(index + 1), in \(title)\nexpected: \(wanted[index])\n   found: \(found[index])",
            sourceLocation: sourceLocation)
    }
}
