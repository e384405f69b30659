extension Applier {
    func apply(_ upkeep: Upkeep) throws {
        switch upkeep {
        case .horizon(let id, let number, let horizon):
            var (address, state) = try incarnation(number, of: id)
            guard horizon.sequence > state.horizon.sequence, horizon == .end || horizon.sequence <= state.head else {
                throw ZoneLogError.damaged("The horizon of \(id) cannot move to event \(horizon.sequence)")
            }
            if id.isMirror && horizon == .end { try removeRecords(of: state) }
            try setHorizon(horizon, of: &state)
            try zones.store(state, of: address)
        case .sweep(let id, let number, let sweep):
            let (address, state) = try incarnation(number, of: id)
            guard sweep.kind == .receipts || sweep.numbers.allSatisfy({ $0 <= state.horizon.sequence }) else {
                throw ZoneLogError.damaged("A sweep of \(id) goes past its horizon")
            }
            switch sweep.kind {
            case .receipts: try receipts.remove(at: sweep.numbers, in: state)
            case .events: try drop(sweep.numbers, from: ZoneReader(address, state: state, in: tables))
            case .log: for end in sweep.numbers { try log.removeBlocks(through: end, of: state) }
            }
        case .credential(let credential): try credentials.add(credential)
        case .revocation(let id): try credentials.remove(id)
        case .upload(let upload): try uploads.add(upload)
        case .collection(let id): try uploads.remove(id)
        case .indexNeed(let need): try schema.add(need)
        case .bookmark(let name, let token): try bookmarks.set(token, named: name)
        case .userErasure(let erasure, let step): try apply(step, of: erasure)
        }
    }

    func incarnation(_ number: Int, of id: ZoneID) throws -> (ZoneAddress, ZoneState) {
        let address = ZoneAddress(id)
        guard let state = try tables.zones.incarnations(of: address).first(where: { $0.number == number }) else {
            throw ZoneLogError.damaged("The zone \(id) that was created by commit \(number) is missing")
        }
        return (address, state)
    }

    /// Rewrites the blocks from the first of these events to the last, without them.
    private func drop(_ sequences: [Int], from zone: ZoneReader) throws {
        guard var next = sequences.min(), let last = sequences.max() else { return }
        let unwanted = Set(sequences)
        var (blocks, kept): ([LogBlock], [LogBlock.Frame]) = ([], [])
        var deletions: [(name: ByteString, sequence: Int)] = []
        var released: [(record: ByteView, assets: [Asset], sequence: Int)] = []
        var arena = ByteArena()
        while next <= last, let block = try zone.block(atOrAfter: next) {
            for frame in try block.allFrames() {
                guard unwanted.contains(frame.sequence) else {
                    kept.append(frame)
                    continue
                }
                let event = try zone.event(at: frame.sequence)
                released.append((arena.copy(event.record), try event.assets(), frame.sequence))
                if event.isDeletion { deletions.append((ByteString(try event.header().name), frame.sequence)) }
            }
            blocks.append(block)
            next = max(next + 1, block.sequences.upperBound)
        }
        try log.replace(blocks, with: kept, in: zone.state)
        var charges = try Charges(in: zone.address.id, tables)
        for (record, named, sequence) in released {
            try assets.setUses(of: named, at: sequence, in: zone.state, to: false)
            try accounts.log(record, naming: named, sign: -1, in: zone.state, to: &charges)
        }
        try accounts.settle(charges, in: zone.state)
        withExtendedLifetime(arena) {}

        var feed = FeedEdits(eventCount: deletions.count)
        for (name, sequence) in deletions {
            let isHead = try name.withView { try tables.heads.head(named: $0, in: zone.state) }?.sequence == sequence
            if isHead { try name.withView { try heads.remove(named: $0, in: zone.state) } }
            feed.set(isHead ? .deleted : .retyped, at: sequence, to: false)
        }
        try feed.write(for: zone.state, in: transaction)
    }
}
