import ZoneLog
import ZoneLogBytes
import ZoneLogCommit

/// A data file in object storage, with the tables as they were at one row of the log.
struct Snapshot: Sendable {
    /// It starts with its last group's number.
    let name: String
    let end: LogEnd
    /// The bytes that the log had had by then.
    var total: Int = 0
    let file: Bucket.Receipt

    private static var folder: String { "snapshots" }

    /// It is not the cluster's until `ClusterRow` names it.
    static func upload(_ copy: NodeCopy, to bucket: Bucket) throws -> Snapshot {
        try copy.withCopyOfTables { file, place in
            let name = "\(place.group)-\(UInt64.random(in: 0...UInt64.max).hexadecimal)"
            return Snapshot(name: name, end: place.end, file: try bucket.upload(file: file, as: "\(folder)/\(name)"))
        }
    }

    func download(from bucket: Bucket, to path: String) throws {
        do { try bucket.download("\(Self.folder)/\(name)", with: file, to: path) } catch var error as ZoneLogError
            where error.code == .storeDamaged
        {
            error.message +=
                " A node that serves replaces a snapshot that is missing, within a minute. Delete one that is damaged."
            throw error
        }
    }

    func exists(in bucket: Bucket) throws -> Bool {
        try bucket.list(Self.folder).contains(name)
    }

    /// A newer one stays, as its node may be about to name it.
    func removeOthers(from bucket: Bucket) throws {
        for other in try bucket.list(Self.folder)
        where other != name && Int(other.prefix { $0 != "-" }) ?? .max <= end.group {
            try bucket.delete("\(Self.folder)/\(other)")
        }
    }
}
