/// Each step rewrites some of the truth, and brings the derived tables to what a rebuild would now make of it.
extension Applier {
    func apply(_ step: UserErasure.Step, of erasure: UserErasure) throws {
        try userErasures.countStep()
        switch step {
        case .begin: try userErasures.set(erasure, isUnderWay: true)
        case .end: try userErasures.set(erasure, isUnderWay: false)
        case .events(let id, let number, let sequences):
            let (address, state) = try incarnation(number, of: id)
            try rename(in: sequences, of: ZoneReader(address, state: state, in: tables), by: erasure)
        case .userRecord: try renameUserRecord(by: erasure)
        case .shares(let id): try renameShares(of: id, by: erasure)
        case .entries(let positions): for position in positions { try renameEntry(at: position, by: erasure) }
        case .zone(let id, let positions): try rename(ZoneAddress(id), at: positions, by: erasure)
        }
    }

    private func rename(in sequences: [Int], of zone: ZoneReader, to name: String? = nil, by erasure: UserErasure)
        throws
    {
        let (state, recordIsGone) = (zone.state, try erasure.recordIsGone(from: zone))
        // Only an index of values can be by an author.
        let byValues = try indexes.drop(of: state.keys) { !$0.isCurrent }.filter {
            if case .values = $0.definition.kind { true } else { false }
        }
        var (charges, entries) = (try Charges(in: zone.address.id, tables), IndexEdits(of: state.keys))
        var renamed: [Int: StoredRecord] = [:]
        for sequence in sequences {
            guard let event = try zone.retainedEvent(at: sequence) else { throw zone.missing(sequence) }
            let (old, assets) = (StoredRecord(ByteSlice(copying: event.record)), try event.assets())
            let new = try erasure.renaming(event, to: name, recordIsGone: recordIsGone)
            let isLive =
                try state.status == .live && !event.isDeletion && zone.head(of: old.header.id)?.sequence == sequence
            for (record, sign) in [(old, -1), (new, 1)] {
                try accounts.log(record.bytes.view, naming: assets, sign: sign, in: state, to: &charges)
                guard isLive else { continue }
                charges.hold(record.header, naming: assets, sign: sign)
                for index in byValues where sequence > index.floor {
                    try entries.set(record.header, at: sequence, in: index, to: sign > 0)
                }
            }
            renamed[sequence] = new
        }
        try accounts.settle(charges, in: state)
        try entries.write(to: transaction)
        try rewrite(sequences, of: zone) { event in
            var context = try event.context()
            if try erasure.isUser(event.header().modified.user) { context.requestID = nil }
            return (event.kind, ByteString(renamed[event.sequence]?.bytes.view ?? event.record), context)
        }
    }

    private func renameUserRecord(by erasure: UserErasure) throws {
        let zone = try tables.reader(of: ZoneAddress(ZoneID(name: ZoneID.defaultName, owner: nil)))
        guard let head = try zone.head(of: Record.ID(erasure.user)), head.isDeletion,
            try zone.head(of: Record.ID(erasure.alias)) == nil
        else { return }
        var versions: [Int] = []
        try zone.forEachVersion(from: head.sequence) { event in
            versions.append(event.sequence)
            return true
        }
        try rename(in: versions.reversed(), of: zone, to: erasure.alias, by: erasure)
        try erasure.user.withView { try heads.remove(named: $0, in: zone.state) }
        try erasure.alias.withView { try heads.set(head, named: $0, in: zone.state) }
    }

    private func renameShares(of id: ZoneID, by erasure: UserErasure) throws {
        var links: Set<String> = []
        for position in try MentionTable(transaction: transaction).positions(of: .zone(id)) {
            guard case .share(let change) = try tables.journal.entry(at: position)?.whole, change.share.zoneID == id,
                let renamed = erasure.renaming(change)
            else { continue }
            links.insert(change.share.link)
            try replace(at: position, with: .share(renamed))
        }
        if let zone = try tables.zones.latest(ZoneAddress(id)) {
            try shares.rename(by: erasure, in: zone, links: links)
        }
    }

    private func renameEntry(at position: Int, by erasure: UserErasure) throws {
        switch try tables.journal.entry(at: position)?.content {
        case .records(let number, _, let receipt?) where erasure.isUser(receipt.user):
            try receipts.remove(at: [position], in: ZoneState(number: number, incarnation: 0))
        case .whole(let content):
            guard let renamed = erasure.renaming(content) else { return }
            if case .subscription(let stored, _) = content, case .forgotten = renamed,
                try MentionTable(transaction: transaction).positions(
                    of: .subscription(stored.key), after: position, limit: 1
                ).isEmpty
            {
                try subscriptions.remove(at: stored.key)
            }
            if case .view(let id, let change) = renamed, let view = try tables.zones.latest(ZoneAddress(id)) {
                try views.restamp(change, at: position, of: view)
            }
            try replace(at: position, with: renamed)
        default: break
        }
    }

    private func rename(_ old: ZoneAddress, at positions: [Int], by erasure: UserErasure) throws {
        let incarnations = try tables.zones.incarnations(of: old)
        guard let first = incarnations.last else { return }
        guard erasure.isUser(old.id.owner), incarnations[0].status != .live else {
            throw ZoneLogError.damaged("The zone \(old.id) cannot be given away")
        }
        // A zone's name is their text, and a view's is a number already.
        let new =
            old.id.isView
            ? .hidden(named: old.id.name, for: erasure.alias) : ZoneID(name: "\(first.number)", owner: erasure.alias)
        try forgetMentions(of: old.id, keepingSubscriptions: false)
        for position in positions {
            switch try tables.journal.entry(at: position)?.whole {
            case .zone(old.id, let event, let horizon): try replace(at: position, with: .zone(new, event, horizon))
            case .view(old.id, let change): try replace(at: position, with: .view(new, change))
            default: break
            }
        }
        try zones.rename(old, to: ZoneAddress(new))
    }
}
