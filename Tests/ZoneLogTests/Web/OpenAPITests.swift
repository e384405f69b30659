import Foundation
import Testing
import ZoneLog
import ZoneLogHTTP
import ZoneLogWeb

/// That the document has the server's routes. `Tests/Clients/test_openapi.py` checks what it says of each.
struct OpenAPITests {
    static let database = "/database/1/{container}/{environment}/{database}/"

    /// Each path's methods.
    func routes(of site: Site) async throws -> [String: Set<String>] {
        let document = try await site.send("GET", "/openapi.json").json
        return try #require(document["paths"].value as? [String: [String: Any]]).mapValues {
            Set($0.keys.filter { $0 != "parameters" }.map { $0.uppercased() })
        }
    }

    @Test func everyRouteIsInTheDocument() async throws {
        try await Site.run { site in
            let paths = try await routes(of: site).keys
            let operations = ZoneLogWeb.Operation.all.keys
            let whole =
                operations.map { Self.database + $0 }
                + operations.filter { $0.hasPrefix("tokens/") }.map { "/device/1/{container}/{environment}/" + $0 }
                + AdminRoute.allCases.map { "/admin/" + $0.rawValue } + MonitoringRoute.allCases.map(\.rawValue)
            #expect(Set(whole).subtracting(paths) == [])
            let roots = paths.compactMap { $0.split(separator: "/").first.map(String.init) }
            #expect(Set(RouteRoot.allCases.map(\.rawValue)).subtracting(roots) == [])
        }
    }

    @Test func eachPathHasTheMethodsThatTheServerTakes() async throws {
        try await Site.run { site in
            // This server has no sign-in.
            for (path, methods) in try await routes(of: site) where path != "/sign-in" {
                let target = path.replacing("{environment}", with: "production").replacing("{database}", with: "public")
                    .replacing(/\{\w+\}/, with: "x")
                var taken: Set<String> = []
                for method in ["GET", "POST", "PUT", "PATCH", "DELETE"] {
                    let reply = try await site.send(method, target)
                    let isRefused = reply.status == 405 || (reply.status == 404 && !path.hasPrefix("/console/"))
                    if !isRefused { taken.insert(method) }
                }
                #expect(taken == methods, "\(path)")
            }
        }
    }
}
