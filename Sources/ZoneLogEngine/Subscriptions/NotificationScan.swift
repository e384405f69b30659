import ZoneLogState

/// Goes through a bounded run of the journal, and finds who has to hear of it.
struct NotificationScan: Sendable {
    struct Place: Equatable {
        /// The last commit that has been begun, and its ID.
        var position: Int
        var commitID: UInt64
        /// If that commit is too large for one batch, its next event. Otherwise 0.
        var nextSequence: Int = 0

        var token: ChangeToken {
            var token = ChangeToken(.database, scope: 0, incarnation: 0, head: position, commitID: commitID)
            token.nextSequence = nextSequence
            return token
        }
    }

    /// A match for a subscription that fires once, and is not known to have.
    struct Firing: Sendable {
        let stored: StoredSubscription
        let position: Int
        let sequence: Int
        /// Nil if it is not for this listener.
        let notification: ChangeNotification?
    }

    /// Those who subscribe to one zone. Only a query subscription has a matcher. A mirror's hear only of the
    /// commits `since` they gained it, and only while they hold it.
    private typealias Audience = [(stored: StoredSubscription, matcher: Matcher?, since: Int)]

    private(set) var place: Place
    private(set) var notifications: [ChangeNotification] = []
    private(set) var firstFirings: [Firing] = []

    /// Those whose subscriptions were too much work, each with where they were first passed over.
    private(set) var postponed: [UserName: Place] = [:]
    /// The last commit to look at.
    var end: Int = .max
    /// If set, these users are postponed, and so is anyone else who would hold the others up.
    var laggards: Set<UserName>?

    /// Set for one user's and device's.
    private let listener: Author?
    /// The place before the commit in hand.
    private var lastPlace: Place
    private var commits: CommitReader = CommitReader()
    /// The last of each `subject`.
    private var seen: [ChangeNotification: ChangeNotification] = [:]
    private var audiences: [ZoneID: Audience] = [:]
    private var work: Int = 0

    private static var fewSubscriptions: Int { 16 }
    private static var fewEvents: Int { 400 }

    private var isFull: Bool { work >= 20_000 || notifications.count >= 1_000 }

    init(from place: Place, for listener: Author?) {
        (self.place, lastPlace) = (place, place)
        self.listener = listener
    }

    mutating func run(in tables: Tables, schema: StoredSchema) throws {
        while !isFull,
            let (position, entry) = try tables.journal.entry(
                after: place.position - (place.nextSequence > 0 ? 1 : 0)), position <= end
        {
            let start = place.nextSequence
            lastPlace = place
            place = Place(position: position, commitID: entry.commitID)
            work += 1
            guard let id = try commits.zone(of: entry, in: tables) else { continue }
            let audience = try audience(of: id, in: tables, schema: schema).filter {
                $0.since < position && postponed[UserName($0.stored.user)] == nil
            }
            guard !audience.isEmpty else { continue }
            let zoneID = try tables.mirrors.visibleID(of: id)
            switch entry.content {
            // A participant's view is created with a gain, which they hear of.
            case .whole(.zone(_, let event, _)) where !id.isMirror && (id == zoneID || event.kind != .created):
                for (stored, matcher, _) in audience where matcher == nil { fire(stored, in: zoneID, by: event.stamp) }
            case .whole(.view(_, let change)):
                try notify(audience, of: change, for: id.owner, in: zoneID, tables: tables)
            case .records(let number, let sequences, _) where !sequences.isEmpty:
                let log =
                    try id.isMirror
                    ? tables.mirrors.reader(of: id, source: tables.reader(of: ZoneAddress(zoneID)))
                    : commits.log(ofZone: number, in: tables)
                guard let log else { continue }
                try notify(audience, of: sequences.clamped(to: start..<Int.max), in: log, as: zoneID, schema: schema)
            default:
                break
            }
        }
    }

    private mutating func audience(of zone: ZoneID, in tables: Tables, schema: StoredSchema) throws
        -> Audience
    {
        if let known = audiences[zone] { return known }
        let visible = try tables.mirrors.visibleID(of: zone)
        let databases =
            try zone.isMirror
            ? tables.views.holders(of: zone, only: listener?.user).map {
                (DatabaseAddress(.shared, of: $0.user), $0.since)
            }
            : [(ZoneAddress(zone).database, 0)]
        var audience: Audience = []
        for (database, since) in databases {
            let all = try [nil, visible].flatMap { zone in
                try tables.subscriptions.listeners(in: database, to: zone, only: listener?.user) { user, count in
                    guard laggards.map({ $0.contains(user) || count > Self.fewSubscriptions }) == true else {
                        return true
                    }
                    postpone(user)
                    return false
                }
            }
            work += 1 + all.count
            for stored in all {
                // A query that a later schema refuses matches nothing.
                let matcher = stored.subscription.query.flatMap {
                    try? Matcher($0, schema: schema.schema, environment: .development)
                }
                if matcher != nil || stored.subscription.query == nil { audience.append((stored, matcher, since)) }
            }
        }
        audiences[zone] = audience
        return audience
    }

    /// Each subscription fires at most once. One with a query fires for the newest record of a gained share that it matches.
    private mutating func notify(
        _ audience: Audience, of change: ViewChange, for user: String?, in zoneID: ZoneID, tables: Tables
    ) throws {
        for (stored, matcher, _) in audience where matcher == nil { fire(stored, in: zoneID, by: change.stamp) }
        var queries = audience.filter { $0.matcher != nil && $0.stored.subscription.firesOn.contains(.created) }
        let id = ZoneID.hidden(named: change.mirror)
        guard change.isGain, !queries.isEmpty,
            try tables.views.holders(of: id, only: user).first?.since == place.position,
            let mirror = try tables.mirrors.reader(of: id, source: tables.reader(of: ZoneAddress(zoneID)))
        else { return }
        var (live, left) = (try FeedCursor(.live, of: mirror, from: change.clock, descending: true), 1_000)
        while let sequence = live.position, left > 0, !queries.isEmpty {
            let record = try mirror.event(at: sequence).header()
            (left, work) = (left - 1, work + queries.count)
            queries = try queries.filter { stored, matcher, _ in
                guard try matcher?.matches(record) == true else { return true }
                fire(stored, in: zoneID, by: change.stamp, about: (record.id, .created, sequence))
                return false
            }
            try live.advance()
        }
    }

    private mutating func notify(
        _ audience: Audience, of sequences: Range<Int>, in log: ZoneReader,
        as zoneID: ZoneID, schema: StoredSchema
    ) throws {
        let filters = audience.map {
            Access(of: Author(user: $0.stored.user, device: nil, roles: Set($0.stored.roles)), to: log) { schema }
                .readFilter
        }
        let needsEveryEvent = audience.contains { $0.matcher != nil } || filters.contains { $0 != nil }
        guard !needsEveryEvent || laggards == nil || sequences.count <= Self.fewEvents else {
            for member in audience { postpone(UserName(member.stored.user)) }
            return
        }
        for sequence in needsEveryEvent ? sequences : sequences.suffix(1) {
            guard !isFull || sequence == sequences.lowerBound || !needsEveryEvent else {
                return place.nextSequence = sequence
            }
            work += audience.count
            // Compaction may have overtaken a slow consumer. A zone's listeners still hear, though not of which record.
            let event = try log.retainedEvent(at: sequence)
            let stamp = try event?.header().modified
            let subject = try (event?.isDeletion == true ? event?.previous().flatMap(log.retainedEvent) : event)
                .flatMap(log.resolve)?.header()
            let reason: Subscription.Reason =
                try event?.isDeletion == true
                ? .deleted : event?.context().lineage.birth == sequence ? .created : .updated
            for ((stored, matcher, _), filter) in zip(audience, filters)
            where filter.map({ grants in subject.map { grants.allow(.read, $0) } ?? false }) ?? true {
                guard let matcher else {
                    fire(stored, in: zoneID, by: stamp)
                    continue
                }
                guard let subject, stored.subscription.firesOn.contains(reason), try matcher.matches(subject) else {
                    continue
                }
                fire(stored, in: zoneID, by: stamp, about: (subject.id, reason, sequence))
            }
        }
    }

    private mutating func postpone(_ user: UserName) {
        if postponed[user] == nil { postponed[user] = lastPlace }
    }

    private mutating func fire(
        _ stored: StoredSubscription, in zoneID: ZoneID, by stamp: Stamp?,
        about record: (id: Record.ID, reason: Subscription.Reason, sequence: Int)? = nil
    ) {
        guard
            stored.status == .spent
                ? (stored.position, stored.sequence) == (place.position, record?.sequence ?? 0)
                : stored.position < place.position
        else { return }
        let device = stamp.flatMap { $0.user.hasSameBytes(as: stored.user) ? $0.device : nil }
        let notification = ChangeNotification(
            user: stored.user, scope: Database.Scope(kind: stored.scope), subscriptionID: stored.subscription.id,
            zoneID: zoneID,
            recordID: record?.id, reason: record?.reason, skippedDevice: device)
        let isWanted = device.flatMap { listener?.device?.hasSameBytes(as: $0) } != true
        if stored.subscription.firesOnce && stored.status == .active {
            guard !firstFirings.contains(where: { $0.stored.key == stored.key }) else { return }
            firstFirings.append(
                Firing(
                    stored: stored, position: place.position, sequence: record?.sequence ?? 0,
                    notification: isWanted ? notification : nil))
        } else if isWanted && seen.updateValue(notification, forKey: notification.subject) != notification {
            notifications.append(notification)
        }
    }
}

extension ChangeNotification {
    /// One about a record merges only with the last about that record, or its return after a deletion would be lost.
    fileprivate var subject: ChangeNotification {
        guard recordID != nil else { return self }
        return ChangeNotification(
            user: user, scope: scope, subscriptionID: subscriptionID, zoneID: zoneID, recordID: recordID, reason: nil,
            skippedDevice: nil)
    }
}

extension NotificationScan.Place {
    init(_ token: ChangeToken) {
        self.init(position: token.head, commitID: token.commitID, nextSequence: token.nextSequence)
    }
}
