import ZoneLog

extension SampleDraft {
    func writeSubscriptions() async throws {
        for subscription in SampleContent.subscriptions { try await ann.save(subscription) }
        try await ann.save(.query(id: "once-fired", Query("Item"), firesOnce: true))
        try await ann.save(.database(id: "withdrawn"))
        try await ann.deleteSubscription(withID: "withdrawn")
        try await store.sharedDatabase(for: "bo").save(.database(id: "shared"))
        try await store.publicDatabase(for: "cy", roles: ["Editor"]).save(.query(id: "public", Query("Notice")))

        // A token comes only with a batch, so something has to fire.
        let notifications = try store.notifications()
        try await ann.defaultZone.save(note("heard"))
        try saved.keep(await notifications.first { _ in true }?.token, as: "notification")
    }

    /// Reading the notifications is what logs that a subscription has fired its once.
    func spendSubscription() async throws {
        _ = try await Transcript.notifications(of: store, since: saved.token("notification"))
    }
}
