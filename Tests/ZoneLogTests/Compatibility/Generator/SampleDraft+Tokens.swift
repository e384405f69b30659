import ZoneLog

extension SampleDraft {
    /// Tokens that have to be from a certain moment are kept where that moment is written.
    func keepTokens() throws {
        let (kinds, catalog) = (ann.zone(named: "Kinds"), ann.zone(named: "Catalog"))
        try saved.keep(catalog.currentToken(), as: "zone")
        try saved.keep(kinds.changes(limit: 3).token, as: "mid-fetch")
        try saved.keep(catalog.backfill(before: catalog.currentToken(), limit: 15).token, as: "backfill")
        try saved.keep(ann.changes(limit: 2).token, as: "database-mid-fetch")
        try saved.keep(store.publicDatabase(for: nil).defaultZone.currentToken(), as: "public-zone")
        try saved.keep(
            store.sharedDatabase(for: "bo").zone(ann.zone(named: "Family").id).currentToken(), as: "shared-zone")
        try saved.keep(catalog.records(matching: SampleContent.pagedQuery, limit: 4).cursor, as: "cursor")
        try saved.keep(catalog.records(matching: SampleContent.nearestQuery, limit: 18).cursor, as: "cursor-distance")
        try saved.keep(ann.records(matching: SampleContent.queryAcrossZones, limit: 30).cursor, as: "cursor-database")
    }
}
