import Foundation
import ZoneLogBytes
import ZoneLogEngine
import ZoneLogModel
import ZoneLogWire

/// Writes an export's lines. Each ends with a check that covers it and every line before it.
struct ExportLineWriter {
    static let format: String = "zonelog-export"
    static let version: Int = 1

    private let write: (Data) throws -> Void
    private var pending: Data = Data()
    private var check: UInt64 = 0

    init(write: @escaping (Data) throws -> Void) {
        self.write = write
    }

    mutating func line(_ kind: String, _ members: (inout JSONWriter) throws -> Void = { _ in }) throws {
        var json = JSONWriter(writesExactDates: true)
        try json.object { json in
            json.member("kind", kind)
            try members(&json)
        }
        try json.bytes.withView { object in
            let open = try object.slice(from: 0, count: object.count - 1)
            check = XXH64.hash(open, seed: check)
            pending.append(contentsOf: open.buffer)
        }
        pending.append(contentsOf: (Self.ending(check) + "\n").utf8)
        if pending.count >= 1 << 16 { try flush() }
    }

    mutating func flush() throws {
        if !pending.isEmpty { try write(pending) }
        pending.removeAll(keepingCapacity: true)
    }

    fileprivate static func ending(_ check: UInt64) -> String {
        #","check":"\#(check.hexadecimal)"}"#
    }
}

/// Reads what `ExportLineWriter` wrote, holding one line at a time.
struct ExportLineReader {
    private static let endingLength: Int = ExportLineWriter.ending(0).utf8.count

    private var lines: JSONSplitter
    private var check: UInt64 = 0

    /// The line last read.
    var lineNumber: Int { lines.line }

    /// - Parameter maximumRecordBytes: Escapes can make a line six times as long.
    init(maximumRecordBytes: Int, read: @escaping () throws -> Data?) {
        lines = JSONSplitter(maximumBytes: max(6 * maximumRecordBytes, 64 << 20) + 1 << 20) {
            Array(try read() ?? Data())
        }
    }

    /// - Returns: Whether the export marks its groups of commits, which those of format 1 do not.
    mutating func readHeader() throws -> Bool {
        guard let line = try lines.next() else { throw ZoneLogError(.invalidArguments, "The export is empty.") }
        let header = try JSONObject(parsing: line)
        guard header["kind"]?.asString == ExportLineWriter.format, let version = header["version"]?.asInteger else {
            throw ZoneLogError(.invalidArguments, "This is not a ZoneLog export. Make one with zonelog export.")
        }
        guard version == ExportLineWriter.version else {
            throw ZoneLogError(
                .incompatibleStore,
                "The export has version \(version), and this ZoneLog reads version \(ExportLineWriter.version). Upgrade to replay it."
            )
        }
        try verify(line)
        return header.has("marksGroups")
    }

    mutating func next() throws -> (kind: String, line: JSONObject) {
        guard let line = try lines.next() else {
            throw ZoneLogError(.invalidArguments, "The export stops here, without its end line. It was cut short.")
        }
        try verify(line)
        let object = try JSONObject(parsing: line)
        return (try object.requiredString("kind"), object)
    }

    mutating func requireEnd() throws {
        guard try lines.next() != nil else { return }
        throw ZoneLogError(.invalidArguments, "This follows the end of the export. Replay one export at a time.")
    }

    private mutating func verify(_ line: Data) throws {
        let isSound = line.withView { line in
            guard let open = try? line.slice(from: 0, count: line.count - Self.endingLength) else { return false }
            check = XXH64.hash(open, seed: check)
            return ExportLineWriter.ending(check).withView { $0 == (try? line.dropFirst(open.count)) }
        }
        guard !isSound else { return }
        throw ZoneLogError(
            .invalidArguments,
            "The line fails its check: it was edited, or one before it was removed. Use the export as it was written.")
    }
}
