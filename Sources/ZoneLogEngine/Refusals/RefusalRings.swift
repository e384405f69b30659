import Foundation
import ZoneLogBytes
import ZoneLogCommit

/// Each user's latest refusals, in a file of their own beside the store, so that nobody can push out another's.
///
/// They are only a help in debugging. They take no turn at the writer and no sync, and one that cannot be kept is dropped.
struct RefusalRings: Sendable {
    private static var length: Int { 100 }
    /// Past this, the files of those who were refused longest ago go.
    private static var userCount: Int { 4_096 }

    private let folder: URL

    init(inStore path: String) {
        folder = URL(fileURLWithPath: path).appending(path: "refusals")
    }

    func add(_ refusals: [RefusedWrite]) {
        guard let user = refusals.first?.stamp.user else { return }
        if access(file(of: user).path, F_OK) != 0 { makeRoom() }
        try? withLock(on: file(of: user), flags: O_RDWR | O_CREAT) { handle in
            var bytes = ByteString()
            for refusal in try (Self.refusals(in: handle) + refusals).suffix(Self.length) {
                refusal.encode(into: &bytes)
            }
            try handle.seek(toOffset: 0)
            try handle.write(contentsOf: bytes.withView(\.data))
            try handle.truncate(atOffset: UInt64(bytes.count))
        }
    }

    /// Oldest first.
    func all(by user: String?) throws -> [RefusedWrite] {
        try (user.map { [file(of: $0)] } ?? files()).flatMap { file in
            try withLock(on: file, flags: O_RDONLY, Self.refusals) ?? []
        }.filter { user?.hasSameBytes(as: $0.stamp.user) != false }.sorted { $0.stamp.instant < $1.stamp.instant }
    }

    /// Each copy of a store passes every group through this. All rings go with an erased user, as others' may name their zones.
    func follow(_ group: CommitGroup) {
        for commit in group.commits {
            guard case .upkeep(.userErasure(let erasure, let step)) = commit.content else { continue }
            switch step {
            // An erasure that finds nothing has these too.
            case .begin, .end: unlink(file(of: erasure.user).path)
            default: removeAll()
            }
        }
    }

    func removeAll() {
        for file in files() { unlink(file.path) }
    }

    private func file(of user: String) -> URL {
        folder.appending(path: user.withView { XXH64.hash($0) }.hexadecimal)
    }

    private func files() -> [URL] {
        (try? FileManager.default.contentsOfDirectory(at: folder, includingPropertiesForKeys: nil)) ?? []
    }

    private func makeRoom() {
        mkdir(folder.path, 0o700)
        guard case let files = files(), files.count >= Self.userCount else { return }
        let dated = files.map {
            ($0, try? $0.resourceValues(forKeys: [.contentModificationDateKey]).contentModificationDate)
        }
        for (file, _) in dated.sorted(by: { $0.1 ?? .distantPast < $1.1 ?? .distantPast }).dropLast(
            Self.userCount * 7 / 8)
        {
            unlink(file.path)
        }
    }

    /// Nil if there is no such file.
    private func withLock<Output>(on file: URL, flags: Int32, _ body: (FileHandle) throws -> Output) throws -> Output? {
        let descriptor = open(file.path, flags | O_CLOEXEC, 0o600)
        guard descriptor >= 0 else {
            if errno == ENOENT { return nil }
            throw ZoneLogError(.storageFailure, "Could not open \(file.path) (\(String(cString: strerror(errno)))).")
        }
        defer { close(descriptor) }
        // A reader takes none, or one that was stopped would hold up a server.
        if flags != O_RDONLY { flock(descriptor, LOCK_EX) }
        defer { flock(descriptor, LOCK_UN) }
        return try body(FileHandle(fileDescriptor: descriptor))
    }

    /// Those up to any damage.
    private static func refusals(in file: FileHandle) throws -> [RefusedWrite] {
        try (file.read(upToCount: 1 << 20) ?? Data()).withView { bytes in
            var (reader, found): (ByteReader, [RefusedWrite]) = (ByteReader(bytes), [])
            while !reader.isAtEnd, let next = try? RefusedWrite(from: &reader) { found.append(next) }
            return found
        }
    }
}
