#if Benchmarks
import Foundation
import ZoneLog

/// Saves one large file, of a kilobyte for each event, and reads it back.
enum AssetSuite {
    static func run(_ session: Session) async throws {
        let (file, copy, megabytes) = (
            session.url("original"), session.url("copy"), max(1, session.settings.events / 1_000)
        )
        try Data().write(to: file)
        let output = try FileHandle(forWritingTo: file)
        for number in 0..<megabytes {
            try output.write(contentsOf: Data(repeating: UInt8(number % 251), count: 1_000_000))
        }
        try output.synchronize()

        let zone = try await ZoneLogSide(at: session.url("zonelog")).zones[0]
        var record = Record(type: "Video")
        record["file"] = .asset(Asset(fileURL: file))
        let heap = SharedGauge()
        let saveTime = try await seconds {
            record = try await zone.modify(saving: [record], options: ModifyOptions { _, _ in heap.sample() })
                .savedRecords[0]
        }
        guard let asset = record["file"]?.asset else {
            throw BenchError(description: "The record came back without its asset.")
        }
        let readTime = try await seconds { try await zone.download(asset, to: copy) { _ in heap.sample() } }
        try requireAgreement(
            "the asset", FileManager.default.contentsEqual(atPath: file.path, andPath: copy.path), true)
        session.report.add("asset-save", Double(asset.size) / saveTime, unit: "bytes/s")
        session.report.add("asset-read", Double(asset.size) / readTime, unit: "bytes/s")
        session.report.add("asset-memory/50MB", Double(heap.peak), 50e6, unit: "B", target: .atMost(1))
    }
}

/// A save reports its progress to a `Sendable` closure, though only from its own task.
private final class SharedGauge: @unchecked Sendable {
    private var gauge: HeapGauge = HeapGauge()

    var peak: Int { gauge.peak }

    func sample() {
        gauge.sample()
    }
}
#endif
