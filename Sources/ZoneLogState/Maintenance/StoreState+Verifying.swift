import Foundation
import ZoneLogStorage

extension StoreState {
    package func verify(progress: (Int) -> Void) throws -> Verification {
        let directory = FileManager.default.temporaryDirectory.appendingPathComponent(
            "zonelog-verify-\(UUID().uuidString)")
        defer { try? FileManager.default.removeItem(at: directory) }
        return try snapshot { truth in
            let size = 2 * (try truth.bytesInUse()) + 256 << 20
            let scratch = try Environment(path: directory.path, layout: .store(), mapSize: size, createsIfMissing: true)
            var rebuild = Rebuild()
            var verification = Verification()
            do {
                while !rebuild.isDone {
                    try scratch.write { try rebuild.step(from: truth, into: $0) }
                    progress(rebuild.eventCount)
                }
                try truth.requireEventCount(rebuild.eventCount)
                for table in [Table.credentials, .applied] { try truth.transaction.scan(table) { _ in true } }
                _ = try truth.journal.end()
                try environment.requireConsistentMetaPages()
            } catch {
                verification.problems = [try Verification.Problem(error, isRepairable: false)]
            }
            (verification.commitCount, verification.eventCount) = (rebuild.commitCount, rebuild.eventCount)
            if verification.problems.isEmpty {
                verification.problems = truth.unreadableTables().map(Verification.Problem.unreadableRow)
            }
            if verification.problems.isEmpty { verification.problems = try truth.differences(from: scratch) }
            if try verification.problems.isEmpty && !lacksAssets(truth) {
                verification.problems = try problemsOfAssets(in: truth)
            }
            return verification
        }
    }

    private func problemsOfAssets(in truth: Tables) throws -> [Verification.Problem] {
        var problems: [Verification.Problem] = []
        try truth.assets.forEachAsset { asset in
            do {
                let reader = try openIfKept(asset)
                while try reader?.next() != nil { try Task.checkCancellation() }
            } catch {
                problems.append(try Verification.Problem(error, isRepairable: false))
            }
        }
        return problems
    }
}

extension Tables {
    /// Nothing can rebuild these tables to compare with, so they are only read.
    func unreadableTables() -> [Table] {
        [
            (try? indexes.indexedZones()) == nil ? .catalog : nil, (try? schemas.needs()) == nil ? .needs : nil,
            (try? uploads.all()) == nil ? .uploads : nil,
            (try? transaction.scan(.debris) { _ in true }) == nil ? .debris : nil,
        ].compactMap(\.self)
    }

    /// - Parameter scratch: Has had every commit applied. It gets its indexes here.
    fileprivate func differences(from scratch: Environment) throws -> [Verification.Problem] {
        try scratch.write { try $0.mergeWriteBuffer() }
        for (zone, indexes) in try indexes.indexedZones() {
            try scratch.write { rebuilt in
                try LocalCache(beside: Applier(rebuilt)).rebuildIndexes(indexes, ofZone: zone.zone, from: self)
                // The next write drops an index that another folding made, and nothing reads it.
                for index in indexes where !index.isCurrent {
                    try transaction.scan(.entries, prefix: zone.entries(of: index)) { row in
                        try rebuilt.set(row.value, for: row.key, in: .entries)
                        return true
                    }
                }
            }
        }
        return try scratch.read { rebuilt in
            var problems: [Verification.Problem] = []
            for table in Table.derived {
                do {
                    if let problem = try compare(table, with: rebuilt) { problems.append(problem) }
                } catch {
                    _ = try Verification.Problem(error, isRepairable: true)
                    // LMDB may not let the transaction read on.
                    return problems + [.unreadableRow(in: table)]
                }
            }
            return problems
        }
    }

    private func compare(_ table: Table, with rebuilt: Transaction) throws -> Verification.Problem? {
        let cursor = try rebuilt.cursor(over: table)
        var expected = try cursor.seek(atOrAfter: [])
        var (missing, extra, wrong) = (0, 0, 0)
        let unused = try debris.prefixes(in: table)
        try transaction.scan(table) { row in
            while let due = expected, due.key.precedes(row.key) {
                (missing, expected) = (missing + 1, try cursor.next())
            }
            guard let due = expected, due.key.equals(row.key) else {
                if !unused.contains(where: row.key.starts(with:)) { extra += 1 }
                return true
            }
            if !due.value.equals(row.value) { wrong += 1 }
            expected = try cursor.next()
            return true
        }
        while expected != nil { (missing, expected) = (missing + 1, try cursor.next()) }
        guard missing + extra + wrong > 0 else { return nil }
        return Verification.Problem(
            description:
                "The \(table.name) table differs from the log, with rows missing: \(missing), extra: \(extra), wrong: \(wrong).",
            isRepairable: true)
    }
}

extension Verification.Problem {
    fileprivate static func unreadableRow(in table: Table) -> Self {
        Self(description: "The \(table.name) table has a row that cannot be read.", isRepairable: true)
    }

    /// Rethrows an error that says nothing about the store, such as a full disk.
    fileprivate init(_ error: any Error, isRepairable: Bool) throws {
        guard let damage = ZoneLogError.translating(error) as? ZoneLogError, damage.code == .storeDamaged else {
            throw error
        }
        self.init(description: damage.message, isRepairable: isRepairable)
    }
}
