extension Applier {
    /// - Returns: The zone's number.
    func apply(_ records: PlannedRecords, id: UInt64, to zone: ZoneAddress, at position: Int) throws -> Int {
        guard let before = try tables.zones.latest(zone), before.status == .live, before.isCreated,
            zone.id.canTake(records.sequences, after: before.head)
        else { throw ZoneLogError.damaged("Commit \(position) does not follow the one before it in \(zone.id)") }
        if let receipt = records.receipt {
            try receipts.index(receipt, of: records.sequences, at: position, in: before)
        }
        guard let lastSequence = records.sequences.last else { return before.number }

        // A rebuild makes the indexes afterwards, from the live records.
        let indexes = isRebuilding ? [] : try indexes.drop(of: before.keys) { !$0.isCurrent }
        var indexer = try EventIndexer(
            for: records, log: ZoneReader(zone, state: before, in: truth ?? tables), indexes: indexes, in: self)
        var written = before
        let deletions = records.lastDeletions
        let cascadeStart = deletions.count > transaction.layout.bufferLimit / 8 ? deletions.startIndex : nil
        // A few thousand at a time, so that a cascade is not in memory twice.
        for start in stride(from: 0, to: records.events.count, by: 4_096) {
            let events = records.events[start...].prefix(4_096)
            var encoded = ByteString(capacity: events.reduce(0) { $0 + 32 + $1.record.bytes.view.count })
            var places: [Range<Int>] = []
            for (index, event) in zip(events.indices, events) {
                if index == cascadeStart {
                    try indexer.beginCascade(of: records.sortedDeletions ?? DeletionsByName(deletions))
                }
                let context = StoredEvent.Context(
                    lineage: try indexer.index(event), commit: ClosedRange(records.sequences),
                    requestID: event.sequence == lastSequence ? records.requestID : nil)
                guard !isRebuilding else { continue }
                let start = encoded.count
                try StoredEvent.encode(
                    event.kind, record: event.record.bytes.view, sequence: event.sequence, context: context,
                    zone: before,
                    into: &encoded)
                places.append(start..<encoded.count)
            }
            try encoded.withView { bytes in
                let frames = try zip(events, places).map { event, place in
                    LogBlock.Frame(
                        sequence: event.sequence, bytes: try bytes.slice(from: place.lowerBound, count: place.count))
                }
                try log.append(frames, of: written)
            }
            try indexer.flush()
            written.head = events.last?.sequence ?? written.head
        }

        if zone.id.isMirror { try views.advanceClock(of: zone.id, to: lastSequence) }
        var after = try indexer.finish()
        after.head = lastSequence
        after.commitID = id
        after.time = max(records.events.last?.record.header.time ?? after.time, after.horizon.time)
        try zones.list(zone, as: .changed, at: position, state: &after)
        return before.number
    }
}
