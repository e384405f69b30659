import CLMDB
import Foundation
import ZoneLogReplica

/// A working copy of one format's samples. Opening the committed ones would write to them.
final class Samples: Sendable {
    static let formats = 1...ZoneLogBuild.storageFormat

    static func committed(_ format: Int) -> URL {
        URL(fileURLWithPath: #filePath).deletingLastPathComponent()
            .appendingPathComponent("../../Compatibility/format-\(format)").standardized
    }

    /// An LMDB file holds the words of the machine that wrote it.
    static let suitThisMachine = Int.bitWidth == 64 && 1.littleEndian == 1

    /// The LMDB that the tests have loaded, by its own word.
    static let lmdb = String(cString: mdb_version(nil, nil, nil)).hasPrefix("LMDB 0.") ? "0.9" : "1.0"

    /// LMDB 0.9 wrote the samples. Beside them are the same rows in LMDB 1.0's files.
    /// - Parameter folder: `store`, or in format 1 also `replica`.
    static func dataFile(of folder: String, writtenBy lmdb: String, format: Int = 1) -> URL {
        URL(fileURLWithPath: committed(format).path + (lmdb == "0.9" ? "" : "-lmdb-\(lmdb)") + "/\(folder)/data.mdb")
    }

    let url: URL
    private let scratch: Scratch

    convenience init(format: Int = 1) throws {
        try self.init(copying: Self.committed(format))
        for folder in format == 1 ? ["store", "replica"] : ["store"] {
            try Data(contentsOf: Self.dataFile(of: folder, writtenBy: Self.lmdb, format: format))
                .write(to: url.appendingPathComponent("\(folder)/data.mdb"))
        }
    }

    init(copying source: URL) throws {
        scratch = try Scratch()
        url = scratch.url.appendingPathComponent("samples")
        try FileManager.default.copyItem(at: source, to: url)
        try AbridgedUpload(id: saved().text("upload-id"), in: url).restore()
    }

    /// It builds no index, so a query can use only those that were stored.
    /// - Parameter time: Stops its clock. By the real one, the samples are years old.
    func openStore(at time: Date? = nil) throws -> Store {
        var options = Store.Options(maximumSize: 1 << 30, createsIfMissing: false, buildsIndexes: false)
        if let time { options.clock = { time } }
        return try Store(at: url.appendingPathComponent("store"), options: options)
    }

    func openReplica(of store: Store) throws -> Replica {
        var options = Replica.Options()
        options.maximumSize = 1 << 30
        return try Replica(
            at: url.appendingPathComponent("replica"), transport: StoreTransport(store, user: "ann", device: "tablet"),
            options: options)
    }

    func text(_ name: String) throws -> String {
        try String(contentsOf: url.appendingPathComponent(name), encoding: .utf8)
    }

    func saved() throws -> SavedTexts {
        SavedTexts(parsing: try text("saved.txt"))
    }
}
