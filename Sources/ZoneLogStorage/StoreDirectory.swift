import CLMDB
import CSync
import Foundation

/// The directory that holds a store's files: finding a store in it, and creating one in a single step.
struct StoreDirectory {
    /// Two paths name one store when their data files have the same identity.
    struct FileIdentity: Hashable {
        let device: UInt64
        let inode: UInt64
    }

    let path: String

    var dataFile: String { path + "/data.mdb" }

    var lockFile: String { path + "/lock.mdb" }

    static let blobsName: String = "assets"
    private static let unfinishedName: String = "data.mdb.new"
    private static let stagingName: String = "unfinished-backup"
    /// Entries that leave a directory empty as far as its user is concerned.
    private static let ignoredNames: Set<String> = [unfinishedName, stagingName, "refusals", "lost+found", ".DS_Store"]
    /// With less room than this, the disk counts as full.
    private static let lowSpace: Int = 1 << 20

    /// The data file's identity, or nil where there is none.
    func dataFileIdentity() throws -> FileIdentity? {
        try identity(of: dataFile)
    }

    func identity(of dataFile: String) throws -> FileIdentity? {
        var status = stat()
        if stat(dataFile, &status) != 0 {
            let code = errno
            if code == ENOENT { return nil }
            if code == ENOTDIR { throw StorageError(.incompatible, "\(path) is not a directory, so not a store.") }
            throw StorageError(code: code, while: "open \(path)")
        }
        // LMDB would quietly make a new store of an empty file.
        guard status.st_size > 0 else {
            throw StorageError(.damaged, "\(dataFile) is empty. Restore it from a backup.")
        }
        return FileIdentity(device: UInt64(truncatingIfNeeded: status.st_dev), inode: UInt64(status.st_ino))
    }

    /// Nil where the file system does not say.
    var freeBytes: Int? {
        var disk = statvfs()
        guard statvfs(path, &disk) == 0, disk.f_blocks > 0 else { return nil }
        let (bytes, overflows) = Int(clamping: disk.f_bavail).multipliedReportingOverflow(by: Int(disk.f_frsize))
        return overflows ? nil : bytes
    }

    var isDiskFull: Bool { freeBytes ?? .max < Self.lowSpace }

    /// Whether the data file is as large as `ulimit -f` lets it be.
    var hasReachedSizeLimit: Bool {
        var (status, limit) = (stat(), rlimit())
        #if os(Linux)
        getrlimit(Int32(RLIMIT_FSIZE.rawValue), &limit)
        #else
        getrlimit(RLIMIT_FSIZE, &limit)
        #endif
        return stat(dataFile, &status) == 0 && status.st_size >= limit.rlim_cur
    }

    /// LMDB maps its lock file and then writes to it, which on a full disk is a signal and not an error.
    func requireRoomForLockFile() throws {
        var status = stat()
        let isAllocated = stat(lockFile, &status) == 0 && status.st_blocks > 0
        if !isAllocated && isDiskFull { throw StorageError(code: ENOSPC, while: "open \(path)") }
    }

    /// Has `build` write a data file under another name, then moves it into place, so a crash leaves no half store.
    /// Returns false if another process got there first.
    func createDataFile(_ build: (_ file: String) throws -> Void) throws -> Bool {
        try Self.makeDirectory(path)
        return try Self.withLock(LOCK_EX, on: path) {
            guard try dataFileIdentity() == nil else { return false }
            let names = (try? FileManager.default.contentsOfDirectory(atPath: path)) ?? []
            guard names.allSatisfy(Self.ignoredNames.contains) else {
                throw StorageError(.incompatible, "\(path) holds other files and no store. Choose an empty directory.")
            }
            if isDiskFull { throw StorageError(code: ENOSPC, while: "create a store in \(path)") }
            let unfinished = path + "/" + Self.unfinishedName
            unlink(unfinished)
            defer { unlink(unfinished) }
            try build(unfinished)
            try checkSystem(rename(unfinished, dataFile), "create \(dataFile)")
            try Self.sync(path)
            return true
        }
    }

    /// Creating a store locks its directory. Opening one shares a lock on its data file, and migrating needs that alone.
    static func withLock<Output>(_ mode: Int32, on path: String, flags: Int32 = 0, _ body: () throws -> Output) throws
        -> Output
    {
        let descriptor = try checkSystem(open(path, O_RDONLY | O_CLOEXEC | flags, 0o600), "open \(path)")
        defer { close(descriptor) }
        while flock(descriptor, mode) != 0 {
            if errno != EINTR { throw StorageError(code: errno, while: "lock \(path)") }
        }
        defer { flock(descriptor, LOCK_UN) }
        return try body()
    }

    /// Lends an empty directory inside this one. The caller holds the lock that `createDataFile` takes.
    func withStagingDirectory<Output>(_ body: (StoreDirectory) throws -> Output) throws -> Output {
        let staging = path + "/" + Self.stagingName
        try? FileManager.default.removeItem(atPath: staging)
        try Self.makeDirectory(staging)
        defer { try? FileManager.default.removeItem(atPath: staging) }
        return try body(StoreDirectory(path: staging))
    }

    /// Makes the directory and any missing above it, and syncs the entry of each.
    static func makeDirectory(_ path: String) throws {
        guard access(path, F_OK) != 0 else { return }
        let parent = URL(fileURLWithPath: path).deletingLastPathComponent().path
        if parent.utf8.count < path.utf8.count { try makeDirectory(parent) }
        if mkdir(path, 0o700) != 0 && errno != EEXIST { throw StorageError(code: errno, while: "create \(path)") }
        try sync(parent)
    }

    static func sync(_ path: String) throws {
        let directory = try checkSystem(open(path, O_RDONLY | O_CLOEXEC), "open \(path)")
        defer { close(directory) }
        try checkSystem(zonelog_sync(directory), "sync \(path)")
    }
}
