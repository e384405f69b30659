#if Benchmarks
import Foundation
import ZoneLog

struct BenchError: Error, CustomStringConvertible {
    let description: String
}

/// What one suite works with: its settings, the report, and a directory of its own.
struct Session {
    let settings: Settings
    let report: Report
    private let directory: URL

    init(settings: Settings, report: Report) throws {
        self.settings = settings
        self.report = report
        directory = settings.directory.appendingPathComponent("zonelog-bench-\(UUID().uuidString.prefix(8))")
        try FileManager.default.createDirectory(at: directory, withIntermediateDirectories: true)
    }

    func url(_ name: String) -> URL {
        directory.appendingPathComponent(name)
    }

    func size(of name: String) throws -> Double {
        Double(try FileManager.default.attributesOfItem(atPath: url(name).path)[.size] as? Int ?? 0)
    }

    func removeFiles() {
        try? FileManager.default.removeItem(at: directory)
    }
}

/// What a read saw, in a form that does not depend on order. Every contender has to see the same.
struct Tally: Equatable {
    var saves: Int = 0
    var deletions: Int = 0
    var fieldSum: Int64 = 0
    /// The sum of a hash of each change's name, parent and fields. Only an untimed read keeps it.
    var contents: Int?

    static var thorough: Tally { Tally(contents: 0) }

    var count: Int { saves + deletions }

    /// Reads one field.
    @inline(__always) mutating func add(_ change: RecordChange) {
        if contents != nil { addContents(of: change) }
        switch change {
        case .saved(let record):
            saves += 1
            fieldSum &+= record[Workload.readKey]?.int64 ?? 0
        case .deleted:
            deletions += 1
        }
    }

    @inline(never) private mutating func addContents(of change: RecordChange) {
        var hasher = Hasher()
        hasher.combine(change.id)
        hasher.combine(change.record?.parent)
        hasher.combine(change.record?.fields)
        contents = (contents ?? 0) &+ hasher.finalize()
    }
}
#endif
