#if Benchmarks
import CHeap
import Foundation

func seconds(_ work: () async throws -> Void) async rethrows -> Double {
    let start = ContinuousClock.now
    try await work()
    return (.now - start) / .seconds(1)
}

extension [Double] {
    var median: Double {
        let sorted = sorted()
        return (sorted[(count - 1) / 2] + sorted[count / 2]) / 2
    }

    var percentile99: Double { sorted()[(count - 1) * 99 / 100] }
}

/// Has a caller for each share write its events one after another, all at once.
/// - Returns: The seconds that each write took.
func timeEach(of shares: [[Workload.Event]], _ write: @escaping @Sendable (Workload.Event) async throws -> Void)
    async throws -> [Double]
{
    try await withThrowingTaskGroup { group in
        for share in shares {
            group.addTask {
                var waits: [Double] = []
                for event in share { waits.append(try await seconds { try await write(event) }) }
                return waits
            }
        }
        return try await group.reduce(into: [], +=)
    }
}

/// Runs the contenders in turn, so that whatever else the machine is doing falls on them alike.
/// - Returns: Their common answer, and the median seconds of each. A first round only warms the caches.
func race<Answer: Equatable>(
    _ name: String, runs: Int, _ contenders: [() async throws -> Answer]
) async throws -> (answer: Answer, seconds: [Double]) {
    var times = contenders.map { _ in [Double]() }
    let expected = try await contenders[0]()
    for run in 0...runs {
        Status.show(name, done: run, of: runs + 1)
        for (index, contender) in contenders.enumerated() {
            let time = try await seconds { try requireAgreement(name, expected, await contender()) }
            if run > 0 { times[index].append(time) }
        }
    }
    return (expected, times.map(\.median))
}

/// For writes, which cannot be repeated: the contenders take turns at successive slices of one workload.
struct RateLog {
    private var slices: [(count: Double, seconds: [Double])] = []

    var total: Int { Int(slices.reduce(0) { $0 + $1.count }) }

    mutating func time(count: Int, _ contenders: () async throws -> Void...) async throws {
        try await time(count: count, contenders)
    }

    mutating func time(count: Int, _ contenders: [() async throws -> Void]) async throws {
        var times: [Double] = []
        for contender in contenders { times.append(try await seconds(contender)) }
        slices.append((Double(count), times))
    }

    func median(_ contender: Int) -> Double {
        slices.map { $0.count / $0.seconds[contender] }.median
    }

    /// ZoneLog puts off some work, which only some slices pay for. So it gets its overall rate, if that is lower.
    func ours(_ contender: Int = 0) -> Double {
        min(median(contender), Double(total) / slices.reduce(0) { $0 + $1.seconds[contender] })
    }
}

func requireAgreement<Answer: Equatable>(_ name: String, _ one: Answer, _ other: Answer) throws {
    guard one == other else { throw BenchError(description: "The answers to \(name) differ: \(one) and \(other).") }
}

/// Follows the bytes allocated with `malloc`, above what was in use when it was made.
struct HeapGauge {
    private let start: Int = heap_bytes_in_use()
    private(set) var peak: Int = 0

    mutating func sample() {
        peak = max(peak, heap_bytes_in_use() - start)
    }
}
#endif
