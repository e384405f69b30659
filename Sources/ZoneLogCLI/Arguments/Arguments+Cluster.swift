import Foundation
import ZoneLogPostgres

extension Option {
    static let postgres: Option = Option(
        "--postgres", "CONNINFO", help: "Be a node of the cluster with its log in this database")
    static let objects: Option = Option("--objects", "s3://BUCKET/PREFIX", help: "The cluster's assets and snapshots")
    static let objectsEndpoint: Option = Option(
        "--objects-endpoint", "URL", help: "Their server, unless it is Amazon's")
    static let snapshotEvery: Option = Option(
        "--snapshot-every", "BYTES", help: "In a cluster, take a snapshot when the log has grown by this")

    /// Every command takes them.
    static let cluster: [Option] = [.postgres, .objects, .objectsEndpoint]

    /// The variable that stands in for one of those.
    var variable: String { "ZONELOG_" + name.dropFirst(2).uppercased().replacing("-", with: "_") }
}

extension Arguments {
    /// Nil if no option or variable names one.
    func cluster() throws -> Cluster? {
        let given = Option.cluster.map { option in
            self[option] ?? ProcessInfo.processInfo.environment[option.variable].flatMap { $0.isEmpty ? nil : $0 }
        }
        guard given.contains(where: { $0 != nil }) || has(.snapshotEvery) else { return nil }
        guard let postgres = given[0], let objects = given[1] else {
            throw error("A cluster needs both --postgres and --objects, or ZONELOG_POSTGRES and ZONELOG_OBJECTS.")
        }
        var cluster = try Cluster(
            postgres: postgres,
            objects: ObjectStorage(objects, endpoint: given[2].map { try url($0, for: .objectsEndpoint) }))
        (cluster.doesUpkeep, cluster.snapshotBytes) = (command.name == "serve", try size(.snapshotEvery))
        cluster.report = { StandardError.note("zonelog: " + $0) }
        return cluster
    }
}
