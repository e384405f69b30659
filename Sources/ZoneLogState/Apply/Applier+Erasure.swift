extension Applier {
    func apply(_ erasure: Erasure, to address: ZoneAddress) throws {
        guard let state = try tables.zones.incarnations(of: address).first(where: { $0.number == erasure.zone }),
            erasure.sequence <= state.head
        else { return }
        let log = ZoneReader(address, state: state, in: tables)
        var saves: [Int] = []
        try log.forEachVersion(from: erasure.sequence) { event in
            if event.kind == .save { saves.append(event.sequence) }
            return !erasure.sparesNamesakes || event.kind == .save
        }
        var charges = try Charges(in: address.id, tables)
        for sequence in saves {
            let (record, named) = try (ByteString(log.event(at: sequence).record), log.event(at: sequence).assets())
            try assets.setUses(of: named, at: sequence, in: state, to: false)
            try record.withView { record in
                try accounts.log(record, naming: named, sign: -1, in: state, to: &charges)
                charges.add(
                    Usage(logged: Charges.loggedBytes(of: record) - (try RecordHeader.fields(of: record).count)),
                    for: try RecordHeader(record))
            }
            let last = try log.event(at: sequence).context().commit.upperBound
            guard let event = try log.retainedEvent(at: last), let requestID = try event.context().requestID else {
                continue
            }
            try receipts.blankFingerprint(of: requestID, by: event.header().modified.user, in: state)
        }
        try accounts.settle(charges, in: state)
        try rewrite(saves.reversed(), of: log) { event in
            let header = try event.record.slice(
                from: 0, count: event.record.count - RecordHeader.fields(of: event.record).count)
            return try (.erased, ByteString(header), event.context())
        }
    }

    /// Puts other contents in the place of some events, which are in order.
    func rewrite(
        _ sequences: [Int], of zone: ZoneReader,
        as change: (StoredEvent) throws -> (kind: StoredEvent.Kind, record: ByteString, context: StoredEvent.Context)
    ) throws {
        var left = sequences[...]
        while let first = left.first {
            let block = try zone.loadBlock(holding: first)
            var arena = ByteArena()
            var frames = try block.allFrames()
            for index in frames.indices where frames[index].sequence == left.first {
                let sequence = left.removeFirst()
                let new = try change(
                    StoredEvent(verifying: frames[index].bytes, sequence: sequence, incarnation: zone.state.incarnation)
                )
                frames[index].bytes = try arena.slice { frame in
                    try new.record.withView {
                        try StoredEvent.encode(
                            new.kind, record: $0, sequence: sequence, context: new.context, zone: zone.state,
                            into: &frame)
                    }
                }.view
            }
            guard left.first != first else { throw zone.missing(first) }
            try log.replace([block], with: frames, in: zone.state)
            withExtendedLifetime(arena) {}
        }
    }
}
