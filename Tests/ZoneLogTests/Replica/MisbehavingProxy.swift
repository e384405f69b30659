import Foundation
import ZoneLogReplica
import ZoneLogWeb

/// What lies between the simulation's devices and its server, on a real socket. A device's token is a number that expires, and its user's name.
final class MisbehavingProxy: @unchecked Sendable {
    var handler: WebHandler
    var isCalm = false
    /// Called after each request that reaches the server.
    var afterServing: () throws -> Void = {}
    private(set) var faultCount = 0

    private var era = 0
    private var random: SeededRandom
    private var earlier: [String: [Proxy.Reply]] = [:]
    private var listener: Proxy?
    /// Without a request's headers, all is in JSON.
    private let passesHeaders: Bool

    private static let statuses = [200, 400, 401, 403, 404, 409, 413, 413, 413, 429, 500, 502, 504]

    init(seed: UInt64, store: Store) throws {
        (random, handler) = (SeededRandom(state: ~seed), WebHandler(store: store))
        passesHeaders = seed % 2 == 1
        listener = try Proxy { [weak self] in try await self?.answer($0) ?? .page(502) }
    }

    func transport(for user: String, device: String) -> (any ReplicaTransport)? {
        listener.map {
            WebTransport(url: $0.url, user: user, device: device) { [weak self] in "\(self?.era ?? 0):\(user)" }
        }
    }

    func expireTokens() {
        era += 1
    }

    private func answer(_ request: Proxy.Request) async throws -> Proxy.Reply {
        guard request.headers["authorization"]?.hasPrefix("Bearer \(era):") != false else { return .page(401) }
        let route = String(request.target.prefix { $0 != "?" })
        guard !isCalm, random.chance(request.isModify ? 30 : 6) else {
            let reply = try await serve(request)
            earlier[route, default: []].append(reply)
            return reply
        }
        let fault = random.pick(["redirect", "page", "page", "page", "cut", "cut quietly", "swapped", "emptied"])
        faultCount += 1
        var passed = request
        if fault == "emptied" { passed.body = Data() }
        // A proxy that fails may have passed the request on all the same. Creating a zone twice is not safe.
        let isPassed = fault == "emptied" || (!route.hasSuffix("zones/modify") && random.chance(40))
        var reply = isPassed ? try await serve(passed) : random.pick(earlier[route] ?? [.page(200)])
        switch fault {
        case "redirect": reply = .page(random.pick([301, 302, 307, 308]), ["Location": request.target])
        case "page": reply = .page(random.pick(Self.statuses))
        case "cut": reply.missingBytes = random.int(1...reply.body.count)
        case "cut quietly": reply.body = reply.body.dropLast(random.int(1...reply.body.count))
        case "swapped": reply = random.pick(earlier[route] ?? [.page(200)])
        default: break
        }
        return reply
    }

    private func serve(_ request: Proxy.Request) async throws -> Proxy.Reply {
        let body = request.body.isEmpty ? Data() : Data(#"{"resultsLimit":2,"#.utf8) + request.body.dropFirst()
        let response = await handler.respond(
            to: WebRequest(
                method: request.method, target: request.target,
                headers: passesHeaders ? request.headers.filter { $0.key != "content-length" } : [:],
                body: WebBody(body)),
            from: request.headers["authorization"].map { .user(String($0.drop { $0 != ":" }.dropFirst())) })
        try afterServing()
        return Proxy.Reply(
            status: response.status, headers: response.headers.filter { $0.key == "Content-Type" },
            body: response.body.data ?? Data())
    }
}
