import Foundation
import ZoneLog
import ZoneLogHTTP

extension Command {
    private static let host: Option = Option("--host", "H", help: "Listen on this address (default: 127.0.0.1)")
    private static let port: Option = Option("--port", "N", help: "Listen on this port; 0 picks one (default: 8787)")
    private static let certificate: Option = Option("--tls-cert", "F", help: "Use TLS, with this PEM certificate chain")
    private static let key: Option = Option("--tls-key", "F", help: "Its PEM private key")
    private static let origin: Option = Option(
        "--allow-origin", "ORIGIN", help: "Let pages from this origin call, such as https://app.example.org",
        repeats: true)
    private static let publicURL: Option = Option(
        "--public-url", "URL", help: "Where clients reach it, if through a proxy")
    private static let proxy: Option = Option(
        "--trusted-proxy", "ADDRESS", help: "Take clients' addresses from this proxy's X-Forwarded-For", repeats: true)
    private static let signInURL: Option = Option(
        "--sign-in-url", "URL", help: "Where to send a client that has no user")
    private static let bodySize: Option = Option(
        "--body-size", "BYTES", help: "The most JSON in a request (default: 32M)")
    private static let assetSize: Option = Option("--asset-size", "BYTES", help: "The largest asset (default: 2G)")
    private static let quota: Option = Option(
        "--quota", "BYTES", help: "The most that each user may store (default: no limit)")
    private static let historyQuota: Option = Option(
        "--history-quota", "BYTES", help: "The most history for each user (default: no limit)")
    private static let keepHistory: Option = Option(
        "--keep-history", "AGE", help: "Compact history older than this, such as 90d (default: keep all)")
    private static let subscriptions: Option = Option(
        "--subscriptions", "N", help: "The most subscriptions of one user in a database (default: 1000)")
    private static let scanLimit: Option = Option(
        "--scan-limit", "N", help: "The most rows and KiB for one read (default: no limit)")
    private static let logRequests: Option = Option(
        "--log-requests", help: "Write a JSON line for each request to standard error")
    private static let connections: Option = Option("--connections", "N", help: "The most at once (default: 20000)")
    private static let timeout: Option = Option(
        "--timeout", "SECONDS", help: "Cut off an idle or slow client (default: 60)")
    private static let rate: Option = Option(
        "--rate", "N", help: "Requests a second for each user or address (default: 2000)")
    private static let sharesInFeed: Option = Option(
        "--shares-in-feed", help: "Make includeShares the default in a zone's changes")
    private static let noLink: Option = Option("--no-sign-in-link", help: "Print no admin token in the console's link")

    static let serve: Command = Command(
        name: "serve", operands: ["STORE"],
        summary: "Serve CloudKit Web Services and the console over HTTP",
        details: """
            Clients need a token from "zonelog credential", or with --jwks a JWT. On loopback, the console's link
            signs in as an admin.
            SIGTERM or Ctrl-C finishes the requests in flight, and exits.
            """,
        options: [
            host, port, certificate, key, origin, publicURL, proxy, signInURL, bodySize, assetSize, quota, historyQuota,
            keepHistory, scanLimit, subscriptions, connections, timeout, rate, sharesInFeed, logRequests, noLink,
            .maximumSize, .snapshotEvery,
            .webhook, .webhookSecret,
        ] + Option.signIn,
        examples: [
            "zonelog serve ./store", "zonelog serve ./store --host 0.0.0.0 --tls-cert cert.pem --tls-key key.pem",
        ]
    ) { arguments, output in
        var settings = try serverSettings(arguments)
        let historyAge = try arguments.duration(keepHistory)
        let webhookSettings = try arguments.webhookSettings()
        settings.signIn = try await arguments.signIn()
        let log = RequestLog()
        defer { log.finish() }
        if arguments.has(logRequests) { settings.logRequest = log.add }
        let store = try arguments.openStore(at: arguments.operands[0], creating: true) { options in
            options.buildsIndexes = true
            options.limits.assetBytes = try arguments.size(assetSize) ?? options.limits.assetBytes
            options.limits.userBytes = try arguments.size(quota)
            options.limits.historyBytes = try arguments.size(historyQuota)
            options.limits.scanSteps = try arguments.count(scanLimit)
            options.limits.subscriptions = try arguments.count(subscriptions) ?? options.limits.subscriptions
        }
        if let webhookSettings { settings.webhook = try Webhook(store: store, settings: webhookSettings) }
        let signals = SignalQueue([SIGTERM, SIGINT])
        let server = try Server(store: store, settings: settings)
        var jobs: [Task<Void, Never>] = []
        if let signIn = settings.signIn { jobs.append(Task { await signIn.keepKeysFresh() }) }
        if let webhook = settings.webhook {
            // Only now, so that a start that fails leaves no position for a run months later to take up.
            await webhook.storePosition()
            jobs.append(Task { await webhook.run() })
        }
        jobs.append(
            Task {
                await store.onOneNode(as: "erasures") {
                    // In a cluster, the process that began one can die while this one lives on.
                    repeat {
                        do { try await store.finishUserErasures() } catch is CancellationError {} catch {
                            StandardError.note("zonelog: A user's erasure could not be finished: \(error)")
                        }
                    } while await store.isNode ? (try? Task.sleep(for: .seconds(30))) != nil : false
                }
            })
        if let historyAge {
            jobs.append(
                Task {
                    await store.keepHistory(for: historyAge) {
                        StandardError.note("zonelog: Old history could not be dropped, and will be tried again: \($0)")
                    }
                })
        }
        if try store.isCopyWithoutCluster {
            StandardError.note(
                "This is a node's copy. Without --postgres and --objects it takes no writes, and falls behind.")
        }
        if !server.isLoopback && settings.tls == nil {
            StandardError.note("Without TLS, tokens and records cross the network unencrypted.")
        }
        if server.connectionLimit < settings.connections && arguments.has(connections) {
            StandardError.note("The limit on open files leaves room for \(server.connectionLimit) connections.")
        }
        // Whoever started it may stop reading once it is ready, and it must serve on.
        try? output.line("listening on \(server.url)")
        try? output.line("console at \(server.url)/console/" + (server.signInToken.map { "#token=" + $0 } ?? ""))
        try? output.flush()
        _ = await signals.next()
        await server.stop()
        for job in jobs { job.cancel() }
        for job in jobs { await job.value }
        store.close()
    }

    private static func serverSettings(_ arguments: Arguments) throws -> Server.Settings {
        var settings = Server.Settings()
        settings.host = arguments[host] ?? settings.host
        settings.port =
            try arguments.value(of: port, wanting: "0 to 65535") { UInt16($0).map(Int.init) } ?? settings.port
        guard arguments.has(certificate) == arguments.has(key) else {
            throw arguments.error("Give both --tls-cert and --tls-key.")
        }
        if arguments.has(key) {
            let texts = try [certificate, key].map {
                try Descriptor.reading(arguments[$0]).text(maximumBytes: 1 << 20)
            }
            settings.tls = (texts[0], texts[1])
        }
        for text in arguments.all(origin) {
            guard try arguments.url(text, for: origin).path().count <= 1 else {
                throw arguments.error("An origin has no path. Give only its scheme, host and port.")
            }
            settings.web.allowedOrigins.insert((text.hasSuffix("/") ? String(text.dropLast()) : text).lowercased())
        }
        settings.web.includesSharesInFeed = arguments.has(sharesInFeed)
        settings.web.baseURL = try arguments[publicURL].map { try arguments.url($0, for: publicURL) }
        for text in arguments.all(proxy) where !settings.trustedProxies.add(text) {
            throw arguments.error("--trusted-proxy takes an IP address, such as 127.0.0.1, not \(Names.quoted(text)).")
        }
        settings.web.signInURL = try arguments[signInURL].map { try arguments.url($0, for: signInURL) }
        settings.web.bodyBytes = min(try arguments.size(bodySize) ?? settings.web.bodyBytes, 1 << 40)
        settings.web.reportError = { StandardError.note("zonelog: \($0)") }
        settings.connections = try arguments.count(connections) ?? settings.connections
        settings.timeout = min(try arguments.count(timeout) ?? settings.timeout, 86_400)
        settings.rate = try arguments.count(rate) ?? settings.rate
        settings.offersSignIn = !arguments.has(noLink)
        return settings
    }
}
