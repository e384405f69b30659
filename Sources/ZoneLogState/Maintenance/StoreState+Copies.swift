import ZoneLogStorage

extension StoreState {
    package func backUp(to destination: String, progress: (Int) -> Void) throws -> Verification {
        var verification = Verification()
        do {
            try Environment.create(at: destination) { path in
                let copy = try makeCopy(at: path)
                defer { copy.close() }
                try snapshot { source in
                    try copy.copyTables(from: source)
                    try copyAssets(of: source, to: copy)
                }
                verification = try copy.verify(progress: progress)
                guard let problem = verification.problems.first else { return }
                throw ZoneLogError(.storeDamaged, "No backup was made, since the copy is not sound. \(problem)")
            }
        } catch {
            throw ZoneLogError.translating(error)
        }
        return verification
    }

    /// Lends a data file with all that a new node needs but the assets. Like a backup, it has no byte that was erased.
    package func withCopyOfTables<Output>(_ body: (_ dataFile: String, LogPlace) throws -> Output) throws -> Output {
        try environment.withScratchDirectory { path, dataFile in
            let copy = try makeCopy(at: path)
            let place = try snapshot { source in
                try copy.copyTables(from: source)
                try copy.environment.copyRows(of: .uploads, from: source.transaction)
                return try source.place()
            }
            copy.close()
            return try body(dataFile, place)
        }
    }

    /// Takes the tables of such a file in place of its own, in one transaction. Until then, readers see the old ones.
    /// - Parameter fetch: Writes the file, and returns its place. With nil, nothing changes.
    package func replaceTables(fetching fetch: (_ dataFile: String) throws -> LogPlace?) throws {
        try environment.withScratchDirectory { path, dataFile in
            guard let place = try fetch(dataFile) else { return }
            let source = try StoreState(path: path, mapSize: 1 << 20, createsIfMissing: false)
            defer { source.close() }
            try source.snapshot { source in
                guard try source.place().group == place.group else { throw MalformedBytes() }
                try environment.write { transaction in
                    try transaction.replaceAll(with: source.transaction)
                    try Applier(transaction).set(place.mark)
                }
            }
        }
    }

    private func makeCopy(at path: String) throws -> StoreState {
        try StoreState(path: path, mapSize: fileSize() / 4 * 5 + 256 << 20, createsIfMissing: true)
    }

    private func copyTables(from source: Tables) throws {
        for table in [.log, .journal, .horizons, .credentials, .needs, .applied] + Table.derived
        where table !== Table.entries {
            let unwanted = try table === Table.applied ? [AppliedKey.mark.bytes] : source.debris.prefixes(in: table)
            try environment.copyRows(of: table, except: unwanted, from: source.transaction)
        }
    }

    private func copyAssets(of source: Tables, to copy: StoreState) throws {
        try source.assets.forEachAsset { asset in
            let (reader, writer) = (try openForCopying(asset), try copy.blobs.create(asset.id))
            while let chunk = try reader.next() { try writer.append(chunk) }
            _ = try writer.finish()
            try writer.publish()
        }
    }
}
