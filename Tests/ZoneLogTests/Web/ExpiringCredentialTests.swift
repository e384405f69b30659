import Foundation
import Testing
import ZoneLog
import ZoneLogBytes
import ZoneLogHTTP

/// The tokens that `/sign-in` gives. JWTs themselves are in `Tests/Clients/test_sign_in.py`.
struct ExpiringCredentialTests {
    private let clock = Locked(day(0))

    private func run(_ test: (Site) async throws -> Void) async throws {
        try await Site.run(store: { [clock] in $0.clock = { clock.withLock { $0 } } }, test: test)
    }

    private func token(for user: String, seconds: Int, at site: Site) async throws -> String {
        try await site.credentials.makeToken(for: user, roles: ["Editor"], lasting: .seconds(seconds)).token
    }

    @Test func itsWaitsAndURLsEndWithIt() async throws {
        try await run { site in
            // A wait lasts real seconds, so on a busy machine a short one may end before the clock is moved.
            for seconds in [1, 10, 100] {
                let token = try await token(for: "ann", seconds: seconds, at: site)
                let poll = try await site.json("tokens/create", as: token)["webcourierURL"].string
                let since = try site.zone.currentToken()
                let members = #""wait":300,"zones":[{\#(Site.chats),"syncToken":"\#(since)"}]"#
                let hasEnded = Locked(false)
                let waiting = Task {
                    defer { hasEnded.withLock { $0 = true } }
                    return try await site.post("changes/zone", members, as: token).status
                }
                try await eventually {
                    try await site.send("GET", "/metrics").text.contains("zonelog_waiting_requests 1\n")
                        || hasEnded.withLock { $0 }
                }

                clock.withLock { $0 += Double(seconds) }
                let status = try await waiting.value
                if status == 200 && seconds < 100 { continue }
                #expect(status == 401)
                #expect(try await site.send("GET", poll).status == 401)
                #expect(try await site.post("zones/list", as: token).status == 401)
                #expect(try await site.post("zones/list").status == 200)
                return
            }
        }
    }

    @Test func aUserKeepsTheirNewestHundredAndExpiredOnesAreRemoved() async throws {
        try await run { site in
            var tokens: [String] = []
            for _ in 0...100 {
                clock.withLock { $0 += 1 }
                tokens.append(try await token(for: "ann", seconds: 1_000, at: site))
            }
            #expect(try await site.post("zones/list", as: tokens[0]).status == 401)
            for who in [tokens[1], "ann"] { try await site.json("zones/list", as: who) }

            clock.withLock { $0 += 2_000 }
            for _ in 0..<7 { _ = try await token(for: "bo", seconds: 1_000, at: site) }
            let backup = try Scratch()
            _ = try site.fixture.store.backUp(to: backup.storeURL)
            let kept = try backup.open().credentials().filter { $0.expiry != nil }
            #expect(kept.count == 7 && kept.allSatisfy { $0.user == "bo" && $0.roles == ["Editor"] })
            try await site.json("zones/list")
        }
    }
}
