import Foundation
import Testing
import ZoneLog
import ZoneLogBytes
import ZoneLogHTTP

/// Signatures, kills and the command line are in `Tests/Clients/test_webhook.py`.
struct WebhookTests {
    private static let secret = "whsec_" + Data(repeating: 7, count: 32).base64EncodedString()

    private let fixture: Fixture
    private let receiver: Proxy
    private let requests = Locked<[Proxy.Request]>([])
    private let reports = Locked<[String]>([])
    /// For the next requests. Any further ones get 200.
    private let replies = Locked<[Proxy.Reply]>([])

    init() async throws {
        fixture = try await Fixture()
        receiver = try Proxy { [requests, replies] request in
            requests.withLock { $0.append(request) }
            return replies.withLock { $0.isEmpty ? .page(200) : $0.removeFirst() }
        }
        try await fixture.database.save(.query(id: "notes", Query("Note"), in: fixture.zone.id))
    }

    private var names: [String?] {
        requests.withLock { $0 }.flatMap {
            JSON(try? JSONSerialization.jsonObject(with: $0.body))["notifications"].strings("recordName")
        }
    }

    private func run(on store: Store? = nil, _ body: () async throws -> Void) async throws {
        var settings = try Webhook.Settings(url: receiver.url, secrets: WebhookSecrets(parsing: Self.secret)) {
            [reports] report in reports.withLock { $0.append(report) }
        }
        settings.firstDelay = .milliseconds(1)
        let webhook = try Webhook(store: store ?? fixture.store, settings: settings)
        await webhook.storePosition()
        let job = Task { await webhook.run() }
        do { try await body() } catch { Issue.record(error) }
        job.cancel()
        await job.value
    }

    private func untilDelivered(in store: Store) async throws {
        try await eventually { try store.bookmark(named: "webhook") == store.notifications().startToken }
    }

    @Test func aLargeCommitComesInOrderInSmallMessages() async throws {
        try await fixture.zone.save(note("before"))
        try await run {
            try await fixture.zone.modify(saving: notes(1_200))
            try await untilDelivered(in: fixture.store)
        }
        let sent = requests.withLock { $0 }
        #expect(names == (0..<1_200).map { "n\($0)" })
        #expect(sent.allSatisfy { $0.body.count <= 20_000 })
        #expect(Set(sent.map { $0.headers["webhook-id"] }).count == sent.count)
    }

    @Test func onlySuccessLetsTheNextMessageGo() async throws {
        var cut = Proxy.Reply.page(200)
        cut.missingBytes = 5
        let failures: [Proxy.Reply] = [
            .page(500), .page(302, ["Location": receiver.url.absoluteString + "/elsewhere"]),
            .page(401, ["WWW-Authenticate": #"Basic realm="x""#]), .page(429, ["Retry-After": "-5"]), cut,
        ]
        replies.withLock { $0 = failures + [Proxy.Reply(status: 200, body: Data(count: 1 << 20))] }
        try await run {
            try await fixture.zone.save(note("first"))
            try await eventually { !names.isEmpty }
            try await fixture.zone.save(note("second"))
            try await untilDelivered(in: fixture.store)
        }
        let sent = requests.withLock { $0 }
        #expect(names == Array(repeating: "first", count: 6) + ["second"])
        #expect(Set(sent.prefix(6).map { $0.headers["webhook-id"] }).count == 1)
        #expect(sent.allSatisfy { $0.method == "POST" && $0.target == "/" })
        #expect(reports.withLock(\.count) == failures.count)
    }

    @Test(arguments: [(Proxy.Reply.page(410), "410 Gone"), (.page(503, ["Retry-After": "900"]), "in 900 s")])
    func whatWasNotTakenComesAfterARestartOrARestore(refusal: Proxy.Reply, report: String) async throws {
        replies.withLock { $0 = [refusal] }
        try await run {
            try await fixture.zone.save(note("refused"))
            try await eventually { reports.withLock { $0.contains { $0.contains(report) } } }
        }
        try await fixture.zone.save(note("meanwhile"))
        let backup = try Scratch()
        _ = try fixture.store.backUp(to: backup.storeURL)
        for store in [fixture.store, try backup.open()] {
            requests.withLock { $0 = [] }
            try await run(on: store) { try await untilDelivered(in: store) }
            #expect(names == ["refused", "meanwhile"])
            #expect(try store.verify().problems.isEmpty)
        }
    }

    @Test(arguments: [
        (" \r\n", "is empty"), ("whsec_SECRET!", "other than whsec_ and base64 on line 1"),
        ("\(secret)\r\n\r\nwhsec_SECRETxx", "6 bytes on line 3"),
        ("\(secret)\n\u{FEFF}whsec_SECRETxx", "6 bytes on line 2"),
        (String(repeating: secret + "\n", count: 5), "more than 4"),
    ])
    func aBadSecretIsNamedAndNotQuoted(text: String, problem: String) async {
        let error = await expectError(.invalidArguments, mentioning: problem) { try WebhookSecrets(parsing: text) }
        #expect(error?.message.contains("SECRET") == false)
    }
}
