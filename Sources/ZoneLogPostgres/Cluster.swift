import Foundation
@_exported import ZoneLog

/// Where the nodes of a cluster keep their log, assets and snapshots.
///
/// ```swift
/// let objects = try ObjectStorage("s3://acme/zonelog")
/// let store = try Store(at: directory, joining: Cluster(postgres: "host=db dbname=zonelog", objects: objects))
/// ```
public struct Cluster: Sendable {
    /// Any connection string or URI that libpq takes.
    public var postgres: String
    public var objects: ObjectStorage
    /// Whether this node takes its turn at snapshots, trimming the log and collecting assets. Some node has to.
    public var doesUpkeep: Bool = true
    /// The growth of the log at which a snapshot is taken. If nil, 64 MiB or a quarter of the last snapshot, whichever is more.
    public var snapshotBytes: Int?
    /// Gets the causes of outages, and word of rebuilds. They name hosts and users, so callers' errors leave them out.
    public var report: @Sendable (String) -> Void = { _ in }

    /// Checks nothing: a mistake is reported when a store joins.
    public init(postgres: String, objects: ObjectStorage) {
        (self.postgres, self.objects) = (postgres, objects)
    }
}

/// A prefix in a bucket of S3, or of a server that speaks its protocol.
public struct ObjectStorage: Sendable {
    /// `s3://BUCKET/PREFIX`
    public var location: String
    /// Nil for Amazon's own.
    public var endpoint: URL?
    let region: String
    let accessKeyID: String
    let secretAccessKey: String
    let sessionToken: String?

    /// - Parameter environment: Has `AWS_ACCESS_KEY_ID` and `AWS_SECRET_ACCESS_KEY`, and may have `AWS_SESSION_TOKEN` and
    ///   `AWS_REGION`. Credentials are looked for nowhere else.
    public init(
        _ location: String, endpoint: URL? = nil, environment: [String: String] = ProcessInfo.processInfo.environment
    ) throws {
        let given = environment.mapValues { $0.trimmingCharacters(in: .whitespacesAndNewlines) }.filter {
            !$0.value.isEmpty
        }
        guard let keyID = given["AWS_ACCESS_KEY_ID"], let secret = given["AWS_SECRET_ACCESS_KEY"] else {
            throw ZoneLogError(
                .invalidArguments,
                "Object storage needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY in the environment.")
        }
        (self.location, self.endpoint, accessKeyID, secretAccessKey) = (location, endpoint, keyID, secret)
        (region, sessionToken) = (given["AWS_REGION"] ?? "us-east-1", given["AWS_SESSION_TOKEN"])
    }
}

extension Store {
    /// Opens `directory` as one node's copy of a cluster's store. It blocks until the copy has caught up.
    ///
    /// If the database has no cluster, the store in the directory becomes the cluster's, with its tokens. That needs
    /// `createsIfMissing`. If the directory is missing or empty, it is filled from the cluster. From then on a read may wait briefly for other nodes' commits, and any
    /// call may throw `serviceUnavailable`.
    /// - Throws: `incompatibleStore` if the directory, the database and the objects are not all one store's, and
    ///   `serviceUnavailable` if PostgreSQL or the object storage refuses, or cannot be reached.
    public init(at directory: URL, joining cluster: Cluster, options: Options = Options()) throws {
        do { self = try Joining(cluster, at: directory, options: options).run() } catch let outage as Outage {
            throw ZoneLogError(.serviceUnavailable, outage.description)
        }
    }

    /// Takes what this process has erased out of the log and the snapshots, for one that is about to exit.
    /// - Parameter ofOthersToo: Whether to do so even if it erased nothing, as when it repeats a command that failed here.
    package func finishErasures(ofOthersToo: Bool) async throws {
        do { try await (node as? Node)?.finishErasures(ofOthersToo: ofOthersToo) } catch {
            throw ZoneLogError(
                .serviceUnavailable,
                "The change is stored, but the cluster's log and objects keep what it erased until a node that serves, or another erasure, has removed that. \((error as? ZoneLogError)?.message ?? "\(error)")"
            )
        }
    }
}
