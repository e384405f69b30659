import Foundation
import ZoneLogEngine
import ZoneLogFiles

extension Playback {
    /// The commits of an export. It is first replayed into a temporary store, which has the versions that each commit replaces,
    /// and which is removed once nothing refers to the playback.
    /// - Throws: `invalidArguments` naming the line, for an export that is damaged.
    public init(export file: URL, options: Options = Options()) async throws {
        let (input, folder) = (try FileAccess(reading: file), try TemporaryFolder())
        let store = try Store(at: folder.url, options: Store.Options(buildsIndexes: false))
        try await store.replay { try input.read(upTo: 1 << 16) }
        self.init(of: store, options: options, keepingAlive: folder)
    }
}
