import Foundation
import Testing
import ZoneLogBytes
import ZoneLogPostgres

/// A new cluster, on the servers that `Tests/Cluster/test_replica.py` has started: a node in this process, and three that serve.
final class Nodes: Sendable {
    private static let environment = ProcessInfo.processInfo.environment

    static var areAvailable: Bool { environment["ZONELOG_TEST_POSTGRES"] != nil }

    let store: Store
    private let scratch: Scratch
    private let served: [Served]
    private let turn = Locked(0)

    /// - Parameter directory: Its store becomes the cluster's.
    init(founding directory: URL) async throws {
        let (postgres, objects, endpoint, psql) = try (
            Self.given("POSTGRES"), Self.given("OBJECTS"), Self.given("ENDPOINT"), Self.given("PSQL")
        )
        let name = "replica\(UInt64.random(in: 0...UInt64.max))"
        try #require(try await Tool().shell("'\(psql)' -X -d '\(postgres)' -c 'CREATE DATABASE \(name)'").status == 0)
        let cluster = try Cluster(
            postgres: "\(postgres) dbname=\(name)",
            objects: ObjectStorage("\(objects)/\(name)", endpoint: URL(string: endpoint)))
        store = try Store(at: directory, joining: cluster, options: Store.Options(maximumSize: 1 << 30))
        scratch = try Scratch()
        let options = [
            "--postgres", cluster.postgres, "--objects", cluster.objects.location, "--objects-endpoint", endpoint,
        ]
        var served: [Served] = []
        for node in ["a", "b", "c"].map(scratch.url.appendingPathComponent) {
            served.append(try await Served(node, options: options, program: Self.given("PROGRAM")))
        }
        self.served = served
    }

    /// Sends each request to the next node.
    func balance(_ request: Proxy.Request) async throws -> Proxy.Reply {
        try await request.forwarded(to: served[turn.withLock { exchange(&$0, with: $0 + 1) } % served.count].port)
    }

    private static func given(_ name: String) throws -> String { try #require(environment["ZONELOG_TEST_" + name]) }
}
