import Foundation
import ZoneLog
import ZoneLogBytes
import ZoneLogCommit

/// Checks that a directory, a database and a bucket are one store's, and founds the cluster if there is none.
struct Joining {
    private let cluster: Cluster
    private let directory: URL
    private let options: Store.Options
    private let primary: Primary
    private let bucket: Bucket
    private let session: Session

    /// The object that holds the cluster's ID. Two clusters under one prefix would collect each other's assets.
    private static var label: String { "cluster" }
    private static var toUseItAlone: String {
        "To use a store without a cluster, leave out the cluster's options and unset their variables."
    }

    init(_ cluster: Cluster, at directory: URL, options: Store.Options) throws {
        guard !cluster.postgres.allSatisfy(\.isWhitespace) else {
            throw ZoneLogError(.invalidArguments, "The connection string for PostgreSQL is empty.")
        }
        guard Connection.isWellFormed(cluster.postgres) else {
            throw ZoneLogError(
                .invalidArguments,
                "The connection string for PostgreSQL is malformed, or has a key that libpq does not know. Write it as host=db dbname=chat, with single quotes round a value that has spaces, or as postgresql://db/chat, with special characters percent-encoded."
            )
        }
        (self.cluster, self.directory, self.options) = (cluster, directory, options)
        (primary, bucket) = (Primary(cluster.postgres), try Bucket(cluster.objects))
        session = Session(primary)
    }

    func run() throws -> Store {
        let row = try ClusterRow.find(in: session) ?? foundUnlessAnotherDoes()
        let label = try labelledID()
        guard label == row.id.hexadecimal else {
            throw label == nil
                ? ZoneLogError(
                    .incompatibleStore,
                    "\(bucket.name) does not hold this cluster's objects. Check the bucket and the prefix.")
                : objectsOfAnother
        }
        let node = Node(of: row, at: primary, bucket: bucket, cluster: cluster)
        var options = options
        (options.log, options.node, options.createsIfMissing) = (node.log, node, true)
        let store = try Store(at: directory, options: options)
        do {
            let copy = NodeCopy(of: store)
            let place = try copy.place()
            guard place.mark.map({ $0.cluster == row.id }) ?? (place.group == 0) else { throw storeOfAnother }
            if place.mark == nil && row.snapshot.end.group > 0 {
                cluster.report("Filling \(directory.path) from the cluster.")
            }

            try node.start(with: copy)
            // They were uploaded when the cluster was founded, and no erasure would reach them here.
            for file in try copy.assetFiles() { unlink(file.path) }
        } catch {
            store.close()
            throw error
        }
        return store
    }

    private func foundUnlessAnotherDoes() throws -> ClusterRow {
        // Founding takes the store's assets away, which no one expects of a look at it.
        guard options.createsIfMissing else {
            throw ZoneLogError(
                .storeNotFound,
                "The database has no cluster. Check its name, or found one with `zonelog serve`. \(Self.toUseItAlone)")
        }
        var hasSaidSo = false
        // Uploading may take hours, so nothing limits the transaction.
        while try session.begin("SELECT pg_try_advisory_xact_lock(hashtext('zonelog'))::int", idleLimit: .zero).number(
            0) == 0
        {
            session.rollBack()
            if !exchange(&hasSaidSo, with: true) { cluster.report("Waiting for another node to found the cluster.") }
            usleep(200_000)
        }
        defer { session.rollBack() }
        if try ClusterRow.find(in: session) == nil { try found() }
        return try ClusterRow(in: session)
    }

    /// The cluster exists once the tables are committed. Until then the store has a mark without a hash, which keeps other
    /// writers out, and lets a second try take up after a kill.
    private func found() throws {
        let label = try labelledID()
        try ClusterRow.createTables(in: session)
        var options = options
        options.createsIfMissing = label == nil
        let store: Store
        do { store = try Store(at: directory, options: options) } catch ZoneLogError.Code.storeNotFound
            where label != nil
        {
            throw objectsOfAnother
        }
        defer { store.close() }
        let copy = NodeCopy(of: store)
        let earlier = try copy.place().mark
        guard earlier?.hash ?? 0 == 0 else {
            throw ZoneLogError(
                .incompatibleStore,
                "\(directory.path) is a node's copy, but the database has no cluster. Check its name. If it has been lost, copy the objects under assets/ into the copy's own assets/, back that up without the cluster's options, and found a new cluster from the backup."
            )
        }
        let id = earlier?.cluster ?? .random(in: 1...UInt64.max)
        guard label ?? id.hexadecimal == id.hexadecimal else { throw objectsOfAnother }

        let founding = LogPlace.Mark(cluster: id, hash: 0)
        try copy.changeMark(from: nil, to: founding)
        let uploaded: Snapshot
        do {
            for file in try copy.assetFiles() {
                try bucket.upload(file: file.path, as: AssetObjects.key(of: file.name))
            }
            uploaded = try Snapshot.upload(copy, to: bucket)
        } catch {
            if label == nil { try copy.changeMark(from: founding, to: nil) }
            throw error
        }
        let snapshot = Snapshot(
            name: uploaded.name, end: LogEnd(group: uploaded.end.group, hash: id), file: uploaded.file)
        try bucket.put(Self.label, Data(id.hexadecimal.utf8))
        try ClusterRow.insert(id: id, snapshot: snapshot, in: session)
        try session.commit(patience: .seconds(10))
        cluster.report("Founded a cluster with the store in \(directory.path), which is now a node's copy.")
        // If this is missed, the copy is rebuilt from its own snapshot.
        try copy.changeMark(from: founding, to: snapshot.end.mark(in: id))
    }

    private func labelledID() throws -> String? {
        try bucket.get(Self.label).map { String(decoding: $0, as: UTF8.self) }
    }

    private var storeOfAnother: ZoneLogError {
        ZoneLogError(
            .incompatibleStore,
            "The database belongs to another store than the one in \(directory.path). To add a node, name a directory that does not exist yet. To make that store a cluster, name an empty database and a new prefix. \(Self.toUseItAlone)"
        )
    }

    private var objectsOfAnother: ZoneLogError {
        ZoneLogError(
            .incompatibleStore,
            "\(bucket.name) holds another cluster's objects. Check the database, or choose another prefix.")
    }
}
