import ZoneLogState

/// One page of a zone's older records.
public struct BackfillPage: Sendable {
    /// Newest first, except that each record comes after its ancestors. An ancestor may be in several pages.
    public let records: [Record]
    /// Continues the backfill. It is not a token for `changes`.
    public let token: ChangeToken
    /// Whether older records remain. With `recordTypes`, they may all be of other types.
    public let moreComing: Bool
}

extension Zone {
    /// The records that nothing has touched since `token`, newest first.
    ///
    /// A new device takes `currentToken()`, shows one page of this, follows `changes` from that same token, and
    /// backfills the rest at leisure. Applied in the order they were fetched, the pages leave no gap.
    /// - Parameter token: A token of this zone, or the last backfill page's.
    public func backfill(
        before token: ChangeToken, desiredKeys: [String]? = nil, recordTypes: [String]? = nil, limit: Int? = nil
    ) throws -> BackfillPage {
        let options = try PageOptions(
            desiredKeys: desiredKeys, recordTypes: recordTypes, limit: limit, limits: engine.limits)
        var (records, next) = try read(ifBehind: { _ in true }) { try $0.backfill(before: token, options: options) }
        next.kind = .backfill
        return BackfillPage(records: records, token: next, moreComing: next.position > 0)
    }

    /// Every page of `backfill`, back to the oldest record.
    public func backfillPages(
        before start: ChangeToken, desiredKeys: [String]? = nil, recordTypes: [String]? = nil, limit: Int? = nil
    ) -> Pages<BackfillPage> {
        Pages(from: start) { token in
            let page = try backfill(
                before: token ?? start, desiredKeys: desiredKeys, recordTypes: recordTypes, limit: limit)
            return Pages.Step(page: page, token: page.token, moreComing: page.moreComing, isEmpty: page.records.isEmpty)
        }
    }
}
