import Foundation
import ZoneLog
import ZoneLogWire

/// Where a request goes, once its caller has been found to be allowed there. None of its body has been read.
package struct Endpoint: Sendable {
    /// From a fixed list, for metrics.
    package let name: String
    /// The most that its body may have.
    package var bodyBytes: Int = 0
    /// Whether the body must reach it a chunk at a time.
    package var isUpload: Bool = false
    /// For a URL that authorises itself, the user that it was given to.
    package var user: String?
    let run: @Sendable (WebBody) async throws -> WebResponse

    package var onlyReads: Bool { !name.hasSuffix("/modify") && name != "records/accept" }

    package init(
        _ name: String, bodyBytes: Int = 0, isUpload: Bool = false, user: String? = nil,
        run: @escaping @Sendable (WebBody) async throws -> WebResponse
    ) {
        (self.name, self.bodyBytes, self.isUpload, self.user, self.run) = (name, bodyBytes, isUpload, user, run)
    }
}

/// The first step of a path. Routes are listed as cases so that a test can hold the OpenAPI document against them.
package enum RouteRoot: String, CaseIterable {
    case database, device, upload, download, notifications, admin, console
    case signIn = "sign-in"
    case openAPI = "openapi.json"
}

extension WebHandler {
    package func endpoint(for request: WebRequest, from caller: Caller?) throws -> Endpoint {
        let endpoint = try route(request, from: caller)
        guard (request.headers["content-length"].flatMap { Int($0) } ?? request.body.length ?? 0) <= endpoint.bodyBytes
        else { throw Refusal.tooLarge(limit: endpoint.bodyBytes) }
        if endpoint.bodyBytes > 0, let coding = request.compression { throw Refusal.compressed(with: coding) }
        return endpoint
    }

    private func route(_ request: WebRequest, from caller: Caller?) throws -> Endpoint {
        func require(_ methods: String...) throws {
            guard !methods.contains(request.method == "HEAD" ? "GET" : request.method) else { return }
            throw Refusal.wrongMethod(allowing: methods)
        }
        func signedIn() throws -> Caller {
            guard let caller else { throw ZoneLogError(.authenticationFailed, "The request has no credential.") }
            return try caller.acting(in: request)
        }
        func call(_ name: String, in scope: Database.Scope, container: String) throws -> Endpoint? {
            guard let operation = Operation.all[name] else { return nil }
            try operation.takesGet ? require("GET", "POST") : require("POST")
            let context = try Call.Context(self, request, from: signedIn(), scope: scope, container: container)
            return Endpoint(name, bodyBytes: options.bodyBytes) { body in
                try await operation.run(Call(context, body: body, callID: request.callID))
            }
        }

        guard request.method != "OPTIONS" else {
            return Endpoint("options") { _ in WebResponse(status: 200, text: "") }
        }
        let steps = steps(of: request)
        let hasVersionAndEnvironment = steps.count > 5 && steps[1] == "1" && Schema.Environment(named: steps[3]) != nil
        let found: Endpoint?
        switch (steps.first.flatMap(RouteRoot.init), steps.count) {
        case (.database, 7...8) where hasVersionAndEnvironment:
            found = try Database.Scope.named(steps[4]).flatMap {
                try call(steps[5...].joined(separator: "/"), in: $0, container: steps[2])
            }
        case (.device, 6) where hasVersionAndEnvironment && steps[4] == "tokens":
            found = try call("tokens/" + steps[5], in: .private, container: steps[2])
        case (.upload, 2):
            try require("POST", "PUT")
            found = try upload(with: steps[1], type: request.headers["content-type"])
        case (.download, 3...):
            try require("GET")
            found = try download(steps[2], with: steps[1], for: request)
        case (.notifications, 2):
            // HEAD would use one up.
            guard request.method == "GET" else { throw Refusal.wrongMethod(allowing: ["GET"]) }
            found = try notifications(of: steps[1], wait: request.query("wait").flatMap { Double($0) })
        case (.signIn, 1):
            found = try options.trade.map { trade in
                try require("POST")
                return signIn(try signedIn(), by: trade)
            }
        case (.admin, 2):
            try require("GET")
            found = try admin(steps[1], request, from: signedIn())
        case (.console, 2):
            try require("GET")
            found = Console.file(named: steps[1])
        case (.console, 1):
            try require("GET")
            found = request.path.hasSuffix("/") ? Console.file(named: "index.html") : Console.redirection
        case (.openAPI, 1):
            try require("GET")
            found = OpenAPI.document
        case (_, 0):
            try require("GET")
            found = request.path.hasSuffix("/") ? Console.redirection : nil
        default:
            found = nil
        }
        guard let found else { throw ZoneLogError(.unknownItem, "There is no such route.") }
        return found
    }

    /// The path after the base URL's, which a proxy or router may have taken off already.
    func steps(of request: WebRequest) -> [String] {
        func split(_ path: String) -> [String] {
            path.utf8.split(separator: UInt8(ascii: "/")).map { String(decoding: $0, as: UTF8.self) }
        }
        let (steps, base) = (split(request.path), split(options.baseURL?.path(percentEncoded: true) ?? ""))
        return steps.starts(with: base) ? Array(steps.dropFirst(base.count)) : steps
    }
}
