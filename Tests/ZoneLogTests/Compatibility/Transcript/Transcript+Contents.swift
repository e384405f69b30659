import Foundation
import ZoneLog

extension Transcript {
    /// Everything that the store holds and an export carries, as each user sees it.
    init(contentsOf store: Store) async throws {
        self.init()
        section("Logs")
        for zone in try store.statistics().zones {
            add(
                "\(Spelt.zone(zone.id))\(zone.isDeleted ? ", deleted" : ""): \(zone.recordCount) records, "
                    + "\(zone.eventCount) events, horizon \(zone.horizon)")
        }
        for zone in try store.zones() {
            try await addRecords(of: zone, title: Spelt.zone(zone.id))
            try await addHistory(of: zone)
        }
        for user in SampleContent.users {
            let shared = store.sharedDatabase(for: user)
            for zone in try shared.zones() {
                try await addRecords(of: zone, title: "\(Spelt.zone(zone.id)) as \(user)")
            }
            for database in [store.privateDatabase(for: user), shared, store.publicDatabase(for: user)] {
                section("The \(Spelt.scope(database.scope)) database of \(user)")
                for change in try await database.changePages().all().flatMap(\.changes) { add(Spelt.change(change)) }
                for subscription in try database.subscriptions() { add(subscription) }
            }
        }
    }

    private mutating func addRecords(of zone: Zone, title: String) async throws {
        section("Records of \(title)")
        let pages = try await zone.changePages().all()
        let records = pages.flatMap(\.records)
        for record in records {
            add(record)
            for asset in record.fields.values.flatMap(\.assets).sorted(by: { $0.id < $1.id }) {
                let bytes = try await zone.bytes(of: asset).reduce(Data(), +)
                add("    asset \(asset.id) holds \(Spelt.text(String(decoding: bytes, as: UTF8.self)))")
            }
        }
        add("count \(try zone.recordCount()), digest matches: \(pages.last?.digest == ZoneDigest(of: records))")
        add("found by name: \(try zone.records(for: records.map(\.id)).records == records)")
        for share in try zone.id.owner == nil ? [] : zone.shares() { add(share) }
    }

    /// A version that is still current has been written out already.
    private mutating func addHistory(of zone: Zone) async throws {
        section("History of \(Spelt.zone(zone.id))")
        let current = try await zone.allChanges().compactMap(\.record)
        for commit in try await zone.historyPages(since: zone.earliestToken()).all().flatMap(\.commits) {
            add("commit \(Spelt.stamp(commit.stamp))" + (commit.requestID.map { ", request \($0)" } ?? ""))
            for event in commit.events {
                add("\(event.sequence) \(Spelt.change(event.change))\(event.isErased ? ", erased" : "")")
                if let record = event.change.record, !current.contains(record) { add(record) }
            }
        }
        let now = try zone.snapshot(at: .token(zone.currentToken()))
        for record in current where record.created != record.modified {
            let origins = try now.blame(record.id).fields.sorted { $0.key < $1.key }
            add(
                "blame \(Spelt.text(record.id.name)):"
                    + origins.map { " \($0) \($1.sequence)\($1.mayBeOlder ? " or older" : "")" }.joined())
        }
    }

    private mutating func add(_ share: Share) {
        add(
            "share of \(share.root.map { Spelt.text($0.name) } ?? "all") in \(Spelt.zone(share.zoneID)), "
                + "link \(share.link) \(Spelt.permission(share.linkPermission))")
        for participant in share.participants {
            add(
                "    \(participant.user) \(Spelt.permission(participant.permission)), "
                    + "invited: \(participant.isInvited), accepted: \(participant.hasAccepted)")
        }
    }

    /// A filter has no public properties, so the tests compare those with `SampleContent`.
    private mutating func add(_ subscription: Subscription) {
        add(
            "subscription \(subscription.id) to \(subscription.query?.recordType ?? "changes") in "
                + "\(subscription.zoneID.map(Spelt.zone) ?? "any zone"), reasons \(subscription.firesOn.rawValue)"
                + (subscription.firesOnce ? ", once" : ""))
    }
}
