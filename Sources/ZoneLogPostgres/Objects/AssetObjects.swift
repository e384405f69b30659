import Foundation
import ZoneLog
import ZoneLogBytes

/// Each asset is an object with the bytes that its file would have, checksums and all.
struct AssetObjects: AssetStorage {
    let bucket: Bucket
    let report: @Sendable (String) -> Void
    private let lastReport: Locked<ContinuousClock.Instant?> = Locked(nil)

    static func key(of name: String) -> String { "assets/" + name }

    func store(file: String, as name: String) throws {
        _ = try reporting { try bucket.upload(file: file, as: Self.key(of: name)) }
    }

    func bytes(of name: String, in range: Range<Int>) throws -> Data? {
        try reporting { try bucket.get(Self.key(of: name), range: range) }
    }

    func remove(_ name: String) throws {
        try reporting { try bucket.delete(Self.key(of: name)) }
    }

    func names() throws -> [String] {
        try reporting { try bucket.list("assets") }
    }

    private func reporting<Output>(_ work: () throws -> Output) throws -> Output {
        do { return try work() } catch let outage as Outage {
            lastReport.withLock { last in
                guard last.map({ .now - $0 > .seconds(10) }) ?? true else { return }
                last = .now
                report(outage.description)
            }
            throw ZoneLogError(
                .serviceUnavailable, "This node cannot use the object storage that holds assets. Try again.")
        }
    }
}
