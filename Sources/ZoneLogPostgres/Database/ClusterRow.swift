import Foundation
import ZoneLog
import ZoneLogBindings
import ZoneLogBytes

/// The one row of `zonelog_cluster`. `docs/storage-format.md` describes the tables.
struct ClusterRow: Sendable {
    /// Of the tables and the objects. It rises whenever an older node could not follow a newer one.
    static var version: Int { 1 }

    let id: UInt64
    let secret: Data
    let snapshot: Snapshot
    /// In seconds, by the server's clock.
    let snapshotAge: Int
    /// The log table has nothing of any erasure up to this group.
    let scrubbed: Int

    /// Nil if the database has no cluster.
    static func find(in session: Session) throws -> ClusterRow? {
        let tables = try session.run("SELECT count(to_regclass('zonelog_cluster'))")
        return try tables.number(0) == 0 ? nil : ClusterRow(in: session)
    }

    /// - Parameter id: What it has to be.
    init(in session: Session, id: UInt64? = nil) throws {
        // Alone, since a newer version may have other columns.
        let version = try session.run("SELECT version FROM zonelog_cluster").number(0)
        guard version == Self.version else {
            throw ZoneLogError(
                .incompatibleStore,
                "The cluster's log has version \(version), and this node knows \(Self.version). Upgrade ZoneLog here.")
        }
        let row = try session.run(
            """
            SELECT id, secret, scrubbed, extract(epoch FROM now() - taken)::bigint, snapshot, last, hash, total, size, checksum
            FROM zonelog_cluster WHERE version = $1
            """, .number(version))
        (self.id, secret, scrubbed, snapshotAge) = try (row.bits(0), row.bytes(1).data, row.number(2), row.number(3))
        snapshot = try Snapshot(
            name: row.bytes(4).string, end: LogEnd(group: row.number(5), hash: row.bits(6)), total: row.number(7),
            file: Bucket.Receipt(size: row.number(8), checksum: row.bits(9)))
        guard id ?? self.id == self.id else {
            throw ZoneLogError(.incompatibleStore, "The database now belongs to another store's cluster.")
        }
    }

    /// Within a transaction, so that they appear with the row or not at all. Statistics would keep samples of erased groups.
    static func createTables(in session: Session) throws {
        try session.run(
            """
            CREATE TABLE zonelog_cluster (
                version bigint PRIMARY KEY, id bigint NOT NULL, secret bytea NOT NULL, scrubbed bigint NOT NULL,
                taken timestamptz NOT NULL, snapshot text NOT NULL, last bigint NOT NULL, hash bigint NOT NULL,
                total bigint NOT NULL, size bigint NOT NULL, checksum bigint NOT NULL);
            CREATE TABLE zonelog_log (
                last bigint PRIMARY KEY, hash bigint NOT NULL, total bigint NOT NULL, erased bigint NOT NULL, groups bytea NOT NULL);
            ALTER TABLE zonelog_log ALTER groups SET STORAGE EXTERNAL, ALTER groups SET STATISTICS 0;
            CREATE TABLE zonelog_leases (job text PRIMARY KEY, node bigint NOT NULL, until timestamptz NOT NULL);
            CREATE TABLE zonelog_notes (
                key bigint PRIMARY KEY, owner bigint NOT NULL, hold bigint NOT NULL, made timestamptz NOT NULL,
                until timestamptz NOT NULL, value bytea NOT NULL);
            CREATE INDEX ON zonelog_notes (owner);
            """, patience: .seconds(10))
    }

    static func insert(id: UInt64, snapshot: Snapshot, in session: Session) throws {
        try session.run(
            "INSERT INTO zonelog_cluster VALUES ($1, $2, $3, 0, now(), $4, $5, $6, 0, $7, $8)", .number(version),
            .bits(id),
            .bytes(Cryptography.randomBytes(32).withView(ByteString.init)), .text(snapshot.name),
            .number(snapshot.end.group),
            .bits(snapshot.end.hash), .number(snapshot.file.size), .bits(snapshot.file.checksum))
        try session.run(
            "INSERT INTO zonelog_log VALUES ($1, $2, 0, 0, '')", .number(snapshot.end.group), .bits(snapshot.end.hash))
    }

    /// Makes it the latest snapshot, unless another is as new, or the log does not have its end.
    /// - Parameter lost: One that need not be older.
    static func record(_ snapshot: Snapshot, replacing lost: Snapshot? = nil, in session: Session) throws {
        try session.fenced {
            _ = try session.run(
                """
                UPDATE zonelog_cluster c SET taken = now(), snapshot = $1, last = l.last, hash = l.hash, total = l.total, size = $4, checksum = $5
                FROM zonelog_log l WHERE l.last = $2 AND l.hash = $3 AND (c.last < l.last OR c.snapshot = $6)
                """, .text(snapshot.name), .number(snapshot.end.group), .bits(snapshot.end.hash),
                .number(snapshot.file.size),
                .bits(snapshot.file.checksum), .text(lost?.name ?? ""))
        }
    }
}
