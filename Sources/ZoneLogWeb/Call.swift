import Foundation
import ZoneLog
import ZoneLogWire

/// One request to a database. Each route is a method of this.
struct Call {
    /// What is known before the body is read.
    struct Context: Sendable {
        let handler: WebHandler
        let caller: Caller
        let database: Database
        let container: String
        /// Whether its URL has the form that `WebTransport` gives them.
        let hasReplicasURL: Bool
        /// Whether its body is a `PackedBody`, and whether its reply may be.
        let isPacked: Bool
        let acceptsPacked: Bool
        fileprivate let host: String?

        init(
            _ handler: WebHandler, _ request: WebRequest, from caller: Caller, scope: Database.Scope, container: String
        )
            throws
        {
            self.handler = handler
            self.caller = caller
            self.container = container.withoutPercentEscapes ?? container
            database = try caller.database(scope, in: handler.store)
            host = request.headers["host"]
            isPacked = PackedBody.isNamed(in: request.headers["content-type"])
            acceptsPacked = PackedBody.isNamed(in: request.headers["accept"])
            hasReplicasURL =
                container == "zonelog" && request.path.contains("/zonelog/production/") && caller.kind != .server
                && request.query("ckWebAuthToken") == nil && request.query("ckAPIToken") == nil
        }
    }

    let context: Context
    let body: JSONObject

    var handler: WebHandler { context.handler }
    var caller: Caller { context.caller }
    var database: Database { context.database }
    var limits: Limits { handler.store.limits }

    /// Of zones, subscriptions, shares, users or uploads in one request.
    static var maximumItems: Int { 1_000 }

    init(_ context: Context, body: WebBody) async throws {
        let limit = context.handler.options.bodyBytes
        guard let json = try await body.collect(upTo: limit) else { throw Refusal.tooLarge(limit: limit) }
        self.context = context
        self.body = try JSONObject(
            parsing: json.isEmpty ? Data("{}".utf8) : json, maximumValues: max(1 << 20, json.count / 6),
            isPacked: context.isPacked)
        // The body may have taken a long while to come.
        try await context.handler.requireSession(of: context.caller)
    }

    /// Without a slash at its end.
    var baseURL: String {
        if let given = handler.options.baseURL?.absoluteString {
            return given.hasSuffix("/") ? String(given.dropLast()) : given
        }
        let host = context.host.flatMap { host in
            host.allSatisfy { $0.isASCII && ($0.isLetter || $0.isNumber || ".-_:[]".contains($0)) } ? host : nil
        }
        return "\(handler.options.scheme)://\(host ?? "localhost")"
    }

    func items(_ key: String, limit: Int = maximumItems) throws -> [JSONObject] {
        try limiting(body.objects(key), named: key, to: limit)
    }

    func limiting<Item>(_ items: [Item], named key: String, to limit: Int) throws -> [Item] {
        guard items.count <= limit else {
            throw ZoneLogError(
                .limitExceeded, "The request has \(items.count) \(key), and the limit is \(limit). Split it."
            ).naming(limit: "items")
        }
        return items
    }

    /// The zone that an object's `zoneID` names, or the default zone.
    func zone(of object: JSONObject, key: String = "zoneID") throws -> Zone {
        try object.has(key) ? zone(withID: object.object(key)) : database.defaultZone
    }

    func zone(withID object: JSONObject) throws -> Zone {
        let id = try object.asZoneID(defaultOwner: database.scope == .private ? caller.user : nil)
        return database.scope == .public ? database.zone(named: id.name) : database.zone(id)
    }

    /// A token, a sequence number, `now` or an ISO 8601 time.
    func point(_ key: String) throws -> Point? {
        guard body.has(key) else { return nil }
        guard let text = body[key]?.asString, Int(text) == nil else {
            return try body.wholeNumber(key).map(Point.sequence)
        }
        if text == "now" { return .time(.distantFuture) }
        return try Instant(iso8601: text).map { .time($0.date) } ?? .token(ChangeToken(text))
    }

    /// Asking for more than a page may hold gets the most, and asking for none gets the usual.
    func pageLimit(of item: JSONObject? = nil) throws -> Int? {
        try (item?.wholeNumber("resultsLimit") ?? body.wholeNumber("resultsLimit")).flatMap {
            $0 == 0 ? nil : min($0, limits.pageRecords)
        }
    }

    /// An item's own setting wins over the request's.
    func strings(_ key: String, of item: JSONObject? = nil) throws -> [String]? {
        try item?.strings(key) ?? body.strings(key)
    }

    func recordTypes(of item: JSONObject? = nil) throws -> [String]? {
        try strings("desiredRecordTypes", of: item).flatMap { $0.isEmpty ? nil : $0 }
    }

    /// Reads, and if the request has a `wait`, again after each commit until there is something to return.
    /// - Parameter zones: Those to watch; the whole database if nil.
    func waiting<Page>(on zones: [Zone]?, for read: () throws -> Page, whileEmpty isEmpty: (Page) -> Bool) async throws
        -> Page
    {
        guard let seconds = try body["wait"]?.double(), seconds > 0 else { return try read() }
        let deadline = handler.deadline(after: seconds, for: caller)
        while true {
            let subscription = database.subscribe(to: zones)
            defer { subscription.cancel() }
            let page = try read()
            guard isEmpty(page), await handler.waits.wait(for: subscription.alarm, until: deadline) else { return page }
            try await handler.requireSession(of: caller)
            // It is seldom woken for nothing, so it subscribes again only then.
            if case let page = try read(), !isEmpty(page) { return page }
        }
    }

    /// How to read the fields of a record type. The type and schema are looked up only for a value that needs them.
    func fieldContext(in zone: Zone, recordType: @escaping () throws -> String?) -> FieldContext {
        var context = FieldContext(zone: zone.id, isLenient: true)
        var fields: [String: Schema.Field]?
        context.declaredType = { [store = handler.store] key in
            fields = try fields ?? recordType().flatMap { try store.declaredSchema().types[$0]?.fields } ?? [:]
            return fields?[key]?.type
        }
        return context
    }
}
