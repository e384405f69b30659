import Foundation
import ZoneLog
import ZoneLogBytes
import ZoneLogWeb

/// Counts requests for Prometheus. Every label comes from a fixed list, so no user's text is among them.
final class Metrics: Sendable {
    struct Gauges {
        let connections: Int
        let requests: Int
        let waiting: Int
        let replyBytes: Int
        let writer: WriterLoad
        let webhookBacklog: Int?
        let cluster: (applied: Int, lag: Int)?
    }

    private struct Route {
        var countsByStatus: [Int: Int] = [:]
        var countsByBound: [Int] = Array(repeating: 0, count: Metrics.bounds.count)
        var seconds: Double = 0
    }

    private static let bounds: [Double] = [0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, .infinity]

    private let routes: Locked<[String: Route]> = Locked([:])

    private let refusals: Locked<[String: Int]> = Locked([:])

    func count(_ request: ServedRequest) {
        let (name, status, seconds) = (request.route, request.response.status, request.duration / .seconds(1))
        for limit in request.response.limitsReached { refusals.withLock { $0[limit, default: 0] += 1 } }
        routes.withLock { routes in
            var route = routes.removeValue(forKey: name) ?? Route()
            route.countsByStatus[status, default: 0] += 1
            route.seconds += seconds
            for (index, bound) in Self.bounds.enumerated() where seconds <= bound { route.countsByBound[index] += 1 }
            routes[name] = route
        }
    }

    func response(_ gauges: Gauges) -> WebResponse {
        var lines: [String] = []
        func family(_ name: String, _ type: String, _ help: String, _ samples: [String]) {
            lines +=
                ["# HELP zonelog_\(name) \(help)", "# TYPE zonelog_\(name) \(type)"]
                + samples.map { "zonelog_\(name)\($0)" }
        }
        let all = routes.withLock { $0 }.sorted { $0.key < $1.key }
        family("connections", "gauge", "Open connections.", [" \(gauges.connections)"])
        family("requests_in_flight", "gauge", "Requests that have not been answered.", [" \(gauges.requests)"])
        family("waiting_requests", "gauge", "Those that are waiting for a change.", [" \(gauges.waiting)"])
        family(
            "reply_bytes", "gauge", "Of large replies that clients have yet to take, up to the limit for each.",
            [" \(gauges.replyBytes)"])
        let writer = gauges.writer
        family("writer_queue", "gauge", "Writes that are waiting for their turn.", [" \(writer.queueLength)"])
        family(
            "writer_wait_seconds", "summary", "The time that writes waited for their turn.",
            ["_sum \(writer.wait / .seconds(1))", "_count \(writer.requestCount)"])
        family(
            "upkeep_seconds_total", "counter", "The writer's time on the store's own work.",
            Chore.allCases.map { #"{kind="\#($0)"} \#((writer.upkeep[$0] ?? .zero) / .seconds(1))"# })
        if let (applied, lag) = gauges.cluster {
            family(
                "cluster_applied_group", "gauge", "The last group of commits that this node has applied.",
                [" \(applied)"])
            family(
                "cluster_lag_groups", "gauge", "Groups that it knows the log to have, and has yet to apply.",
                [" \(lag)"])
        }
        if let backlog = gauges.webhookBacklog {
            family("webhook_backlog", "gauge", "Commits that the webhook has yet to get past.", [" \(backlog)"])
        }
        family(
            "refusals_total", "counter", "Requests that a limit refused, in whole or in part.",
            refusals.withLock { $0 }.sorted { $0.key < $1.key }.map { #"{limit="\#($0)"} \#($1)"# })
        family(
            "requests_total", "counter", "Answered requests.",
            all.flatMap { name, route in
                route.countsByStatus.sorted { $0.key < $1.key }.map { #"{route="\#(name)",status="\#($0)"} \#($1)"# }
            })
        family(
            "request_seconds", "histogram", "The time to an answer, with any wait.",
            all.flatMap { name, route in
                zip(Self.bounds, route.countsByBound).map {
                    #"_bucket{route="\#(name)",le="\#($0.isFinite ? "\($0)" : "+Inf")"} \#($1)"#
                }
                    + [
                        #"_sum{route="\#(name)"} \#(route.seconds)"#,
                        #"_count{route="\#(name)"} \#(route.countsByBound.last ?? 0)"#,
                    ]
            })
        return WebResponse(
            type: "text/plain; version=0.0.4", body: WebBody(Data((lines.joined(separator: "\n") + "\n").utf8)))
    }
}
