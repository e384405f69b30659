import Foundation
import ZoneLogModel
import ZoneLogStorage

extension Store {
    /// Copies the store as of one moment to a missing or empty directory, while writes go on. It blocks.
    ///
    /// The copy has no free pages, is private to its owner, and appears only once it is synced and verified. It has no
    /// query indexes either: its queries build them again.
    /// - Returns: The copy's verification, which has no problems.
    @discardableResult
    public func backUp(to directory: URL, progress: (Int) -> Void = { _ in }) throws -> Verification {
        var verification = Verification()
        do {
            let options = Options(maximumSize: max(try engine.environment.fileSize(), 1 << 20), createsIfMissing: false)
            try engine.environment.copy(to: directory.filePath()) { path in
                let finished = try Self.removingIndexes(from: path, options: options)
                let copy = try Store(at: URL(fileURLWithPath: finished), options: options)
                defer { copy.close() }
                verification = try copy.verify(progress: progress)
                guard let problem = verification.problems.first else { return finished }
                throw ZoneLogError(.storeDamaged, "No backup was made, since the copy is not sound. \(problem)")
            }
        } catch {
            throw ZoneLogError.translating(error)
        }
        return verification
    }

    /// The inner pages of an index keep the keys of rows that were deleted, and so could hold erased text.
    /// - Returns: The directory of a copy without them.
    private static func removingIndexes(from path: String, options: Options) throws -> String {
        let copy = try Environment(path: path, layout: .store(), mapSize: options.mapSize, createsIfMissing: false)
        defer { copy.close() }
        guard try !copy.read({ try $0.indexedZones().isEmpty }) else { return path }
        try copy.write { transaction in
            try transaction.drop(.entries)
            try transaction.deleteAll(withPrefix: [0], in: .catalog)
        }
        try copy.copy(to: path + "/without-indexes") { $0 }
        return path + "/without-indexes"
    }
}
