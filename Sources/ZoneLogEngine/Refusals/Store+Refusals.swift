extension Store {
    /// The latest writes that were refused, oldest first: up to 100 for each user, and 10 of any one call.
    ///
    /// They are kept beside the log by each process that has `Options.keepsRefusals`, and are in no backup or export.
    public func refusals(by user: String? = nil) throws -> [RefusedWrite] {
        try engine.refusals.all(by: user)
    }
}

extension Database {
    /// For a write that was refused before it came to the store.
    package func noteRefusal(_ error: any Error) {
        engine.noteRefusals([error], of: author, in: nil)
    }
}

extension Engine {
    /// Only what the caller asked for counts, and not the store's own trouble, nor items that merely shared a batch.
    func noteRefusals(_ failures: [any Error], of author: Author, in zone: ZoneID?) {
        guard options.keepsRefusals, !failures.isEmpty, let now = Instant(options.clock()), validator?.isCaller != true,
            (try? author.validate()) != nil
        else { return }
        let ignored: [ZoneLogError.Code] = [.batchRequestFailed, .storeClosed, .storageFailure, .storeDamaged]
        let errors = failures.lazy.compactMap { $0 as? ZoneLogError }.flatMap {
            $0.itemErrors.isEmpty ? [$0] : $0.itemErrors
        }
        refusals.add(
            errors.filter { !ignored.contains($0.code) }.prefix(10).map {
                RefusedWrite(
                    stamp: author.stamp(at: now), zoneID: zone, recordID: $0.recordID, code: $0.code, rule: $0.rule
                )
            })
    }
}
