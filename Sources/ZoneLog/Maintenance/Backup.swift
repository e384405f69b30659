import Foundation
import ZoneLogModel
import ZoneLogStorage

extension Store {
    /// Copies the store as of one moment to a missing or empty directory, while writes go on. It blocks.
    ///
    /// The copy has nothing that was erased or deleted for good, is private to its owner, and appears only once it is
    /// synced and verified. It has no query indexes either: its queries build them again.
    /// - Returns: The copy's verification, which has no problems.
    /// - Throws: `serviceUnavailable` if an asset is erased, compacted or purged meanwhile.
    @discardableResult
    public func backUp(to directory: URL, progress: (Int) -> Void = { _ in }) throws -> Verification {
        var verification = Verification()
        do {
            let options = Options(maximumSize: max(try engine.environment.fileSize(), 1 << 20), createsIfMissing: false)
            try Environment.create(at: directory.filePath()) { path in
                try copyContents(to: path, mapSize: options.mapSize)
                let copy = try Store(at: URL(fileURLWithPath: path), options: options)
                defer { copy.close() }
                verification = try copy.verify(progress: progress)
                guard let problem = verification.problems.first else { return }
                throw ZoneLogError(.storeDamaged, "No backup was made, since the copy is not sound. \(problem)")
            }
        } catch {
            throw ZoneLogError.translating(error)
        }
        return verification
    }

    private func copyContents(to path: String, mapSize: Int) throws {
        let copy = try Environment(path: path, layout: .store(), mapSize: mapSize, createsIfMissing: true)
        defer { copy.close() }
        let tables = [.log, .journal, .horizons, .credentials] + Table.derived.filter { $0 !== Table.entries }
        try engine.read { source in
            for table in tables { try copy.copyRows(of: table, from: source) }
            try copy.copyRows(of: .catalog, prefix: IndexNeed.prefix, from: source)
            try source.forEachAsset { asset in
                let reader = try engine.openForCopying(asset)
                let writer = try BlobDirectory(inStore: path).create(asset.id)
                while let chunk = try reader.next() { try writer.append(chunk) }
                _ = try writer.finish()
                try writer.publish()
            }
        }
    }
}
