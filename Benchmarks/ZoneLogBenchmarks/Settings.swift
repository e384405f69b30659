#if Benchmarks
import Foundation

/// The command line.
struct Settings: Sendable {
    struct Mistake: Error, CustomStringConvertible {
        let description: String
    }

    var events: Int = 1_000_000
    var records: Int
    var zones: Int = 1_000
    var runs: Int = 7
    var only: [String]?
    var directory: URL = FileManager.default.temporaryDirectory
    var store: URL?
    var chart: URL?
    var asJSON: Bool = false
    var wantsHelp: Bool = false

    /// A history is written in this many events at a time, which each contender takes in turn.
    var sliceSize: Int { min(20_000, events / (2 * runs)) }

    private static let suiteNames: [String] = Bench.suites.map(\.name)
    private static let optionsWithStore: Set<String> = ["--store", "--runs", "--json", "--help", "-h"]

    static let help: String = """
        Usage: make bench ARGS="OPTIONS"

          --events N       Events in each history (default: 1000000, and at least 2000)
          --records N      Records that they are spread over (default: a quarter of the events)
          --zones N        Zones in the "zones" suite (default: 1000)
          --runs N         Timings behind each median (default: 7, and at least 5)
          --only A,B       Run only these suites: \(suiteNames.joined(separator: ", "))
          --directory DIR  Put the files on this disk (default: the temporary directory)
          --chart FILE     Write the "scaling" suite's chart, as SVG
          --store DIR      Instead, time playback of every zone in your own store. It is only read.
                           Of the other options, it takes only --runs and --json.
          --json           Print a line of JSON for each result

        Example: make bench ARGS="--events 100000 --only one-zone"
        """

    init(parsing arguments: ArraySlice<String>) throws {
        var words = arguments.flatMap { word in
            word.hasPrefix("--") ? word.split(separator: "=", maxSplits: 1).map(String.init) : [word]
        }[...]
        var records: Int?
        var given: [String] = []
        while let option = words.popFirst() {
            given.append(option)
            func text() throws -> String {
                guard let word = words.popFirst() else { throw Mistake(description: "\(option) needs a value.") }
                return word
            }
            func number(atLeast minimum: Int) throws -> Int {
                guard let number = Int(try text()), (minimum...1_000_000_000).contains(number) else {
                    throw Mistake(description: "\(option) takes a whole number from \(minimum) to 1000000000.")
                }
                return number
            }
            switch option {
            case "--events": events = try number(atLeast: 2_000)
            case "--records": records = try number(atLeast: 500)
            case "--zones": zones = try number(atLeast: 1)
            case "--runs": runs = try number(atLeast: 5)
            case "--only": only = try text().split(separator: ",").map(String.init)
            case "--directory": directory = URL(fileURLWithPath: try text())
            case "--store": store = URL(fileURLWithPath: try text())
            case "--chart": chart = URL(fileURLWithPath: try text())
            case "--json": asJSON = true
            case "--help", "-h": wantsHelp = true
            default: throw Mistake(description: "There is no option \(option.debugDescription). See --help.")
            }
        }
        self.records = records ?? events / 4
        if store != nil, let unused = given.first(where: { !Self.optionsWithStore.contains($0) }) {
            throw Mistake(
                description: "--store times your store as it is, so it takes no \(unused). It takes --runs and --json.")
        }
        guard self.records <= events / 2 else {
            throw Mistake(description: "--records can be at most half of --events.")
        }
        if let unknown = only?.first(where: { !Self.suiteNames.contains($0) }) {
            let names = Self.suiteNames.joined(separator: ", ")
            throw Mistake(description: "There is no suite \(unknown.debugDescription). The suites are \(names).")
        }
    }
}
#endif
