import Foundation
import ZoneLogBytes
import ZoneLogModel

/// The assets that the device has downloaded or uploaded, and the starts of those that it was downloading.
///
/// A file is named by its zone's number and its ID on the server, and its date says when it was last used.
final class AssetCache: Sendable {
    private struct State {
        /// Nil until the folder has been measured. It may be too high.
        var size: Int?
        /// For each file that is being downloaded or read, those who wait for it.
        var claims: [String: [Alarm]] = [:]
    }

    static var unfinishedSuffix: String { ".part" }

    private let folder: String
    private let limit: Int
    private let state: Locked<State> = Locked(State())

    init(folder: String, limit: Int) {
        (self.folder, self.limit) = (folder, limit)
    }

    /// The ID has to be valid.
    func file(for asset: Asset, of zone: Int) -> String { "\(folder)/\(zone)-\(asset.id)" }

    /// - Returns: False if there is no such file.
    func noteUse(of file: String) -> Bool {
        (try? FileManager.default.setAttributes([.modificationDate: Date()], ofItemAtPath: file)) != nil
    }

    /// Keeps other callers and eviction away from a file while `body` runs.
    func claiming<Output>(_ file: String, _ body: () async throws -> Output) async throws -> Output {
        while case let alarm = Alarm(), !state.withLock({ Self.claim(file, in: &$0, orRing: alarm) }) {
            await alarm.wait()
            try Task.checkCancellation()
        }
        defer { for alarm in state.withLock({ $0.claims.removeValue(forKey: file) }) ?? [] { alarm.ring() } }
        return try await body()
    }

    /// Removes the files that were used longest ago, if it is over its limit. It makes some room, as it has to read the whole folder.
    func trim(afterAdding bytes: Int) {
        state.withLock { state in
            state.size = state.size.flatMap { bytes > limit ? nil : $0 + bytes }
            guard state.size ?? .max > limit else { return }
            let files = ((try? ReplicaDirectory.names(in: folder)) ?? []).map { name in
                let attributes = try? FileManager.default.attributesOfItem(atPath: folder + "/" + name)
                return (
                    path: folder + "/" + name, size: attributes?[.size] as? Int ?? 0,
                    used: attributes?[.modificationDate] as? Date ?? .distantPast
                )
            }
            var size = files.reduce(0) { $0 + $1.size }
            let goal = size > limit ? limit - limit / 16 : limit
            for file in files.sorted(by: { $0.used < $1.used }) where size > goal {
                guard !state.claims.keys.contains(where: file.path.hasPrefix), unlink(file.path) == 0 else { continue }
                size -= file.size
            }
            state.size = size
        }
    }

    func remove(_ asset: Asset, of zone: Int) {
        guard Asset.isValid(id: asset.id) else { return }
        for suffix in ["", Self.unfinishedSuffix] { unlink(file(for: asset, of: zone) + suffix) }
    }

    func removeAll(of zone: Int) {
        for name in (try? ReplicaDirectory.names(in: folder)) ?? [] where name.hasPrefix("\(zone)-") {
            unlink(folder + "/" + name)
        }
    }

    private static func claim(_ file: String, in state: inout State, orRing alarm: Alarm) -> Bool {
        let isFree = state.claims[file] == nil
        state.claims[file, default: []] += isFree ? [] : [alarm]
        return isFree
    }
}
