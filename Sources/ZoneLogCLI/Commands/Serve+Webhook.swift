import ZoneLogHTTP

extension Option {
    static let webhook: Option = Option("--webhook", "URL", help: "POST every user's notifications to this URL")
    static let webhookSecret: Option = Option(
        "--webhook-secret-file", "FILE", help: "The secret that signs them: whsec_ and base64")
}

extension Arguments {
    func webhookSettings() throws -> Webhook.Settings? {
        guard has(.webhook) == has(.webhookSecret) else {
            throw error("Give both --webhook and --webhook-secret-file.")
        }
        guard let text = self[.webhook] else { return nil }
        return try Webhook.Settings(
            url: url(text, for: .webhook),
            secrets: WebhookSecrets(parsing: Descriptor.reading(self[.webhookSecret]).text(maximumBytes: 4 << 10))
        ) { StandardError.note("zonelog: " + $0) }
    }
}
