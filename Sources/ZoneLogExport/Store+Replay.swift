import Foundation
import ZoneLogCommit
import ZoneLogEngine

extension Store {
    /// Applies the commits of an export that this store lacks. The store then accepts the original's tokens.
    ///
    /// - Parameter read: Returns the export's next bytes, or nil at its end.
    /// - Throws: `invalidArguments` naming the line, for an export that is damaged or has diverged from this store.
    ///   The whole groups of commits before that line stay applied.
    @discardableResult
    public func replay(
        _ options: ReplayOptions = ReplayOptions(), progress: (ReplayResult) -> Void = { _ in },
        from read: @escaping () throws -> Data?
    ) async throws -> ReplayResult {
        var replay = try Replay(options, into: self)
        var lines = ExportLineReader(maximumRecordBytes: limits.recordBytes, read: read)
        do {
            let marksGroups = try lines.readHeader()
            var (assets, group, ends): (AssetReplay, [ExportedCommit], FirstFormatGroups) = (
                AssetReplay(into: self), [], FirstFormatGroups()
            )
            reading: while !replay.isDone {
                switch try ExportedCommit.read(from: &lines) {
                case .asset(let chunk):
                    try await assets.add(chunk.bytes, at: chunk.offset, of: chunk.id, size: chunk.size)
                case .commit(let exported, let continues):
                    group.append(exported)
                    if marksGroups ? continues : ends.isContinued(after: exported.commit) { continue }
                    if try await replay.add(group) { progress(replay.result) }
                    group = []
                case .end:
                    try lines.requireEnd()
                    if !group.isEmpty { _ = try await replay.add(group) }
                    break reading
                }
            }
            try await replay.flush()
        } catch var error as ZoneLogError {
            var line = replay.failedLine ?? lines.lineNumber
            // What was read before a bad line is sound, unless it has diverged, which is then the first thing wrong.
            do { try await replay.flush() } catch let earlier as ZoneLogError {
                (error, line) = (earlier, replay.failedLine ?? line)
            }
            error.message = "Line \(line): \(error.message) Commits applied before it: \(replay.result.commitCount)."
            throw error
        } catch {
            try? await replay.finishWriting()
            throw error
        }
        return try await replay.finish()
    }
}
