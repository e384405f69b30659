import Foundation
import ZoneLog
import ZoneLogBindings
import ZoneLogBytes

/// The objects under one prefix of an S3 bucket. Every call blocks, and throws an `Outage` once it has tried a few times.
final class Bucket: Sendable {
    /// As the operator wrote it.
    let name: String

    private let base: String
    /// Empty, or with a slash at its end.
    private let prefix: String
    private let storage: ObjectStorage
    private let client: HTTPClient = HTTPClient()

    init(_ storage: ObjectStorage) throws {
        let path = storage.location.dropFirst(5).split(separator: "/").map(String.init)
        guard storage.location.lowercased().hasPrefix("s3://"), let bucket = path.first, Self.escaped(bucket) == bucket,
            !path.contains(where: [".", ".."].contains)
        else {
            throw ZoneLogError(
                .invalidArguments,
                "\(Names.quoted(storage.location)) is not a place for objects. Write it as s3://BUCKET/PREFIX.")
        }
        let texts = [storage.accessKeyID, storage.secretAccessKey, storage.sessionToken ?? ""]
        guard Self.escaped(storage.region) == storage.region, texts.joined().utf8.allSatisfy({ $0 >= 32 }) else {
            throw ZoneLogError(
                .invalidArguments,
                "The region or a credential for object storage has a line break or other stray character.")
        }
        // A name with a dot would not match the certificate of its own host.
        let amazon =
            bucket.contains(".")
            ? "s3.\(storage.region).amazonaws.com/\(bucket)" : "\(bucket).s3.\(storage.region).amazonaws.com"
        base =
            storage.endpoint?.appendingPathComponent(bucket, isDirectory: false).absoluteString ?? "https://" + amazon
        (name, prefix, self.storage) = (storage.location, path.dropFirst().map { $0 + "/" }.joined(), storage)
    }

    /// Nil if there is no such object.
    func get(_ key: String, range: Range<Int>? = nil) throws -> Data? {
        do {
            let headers = range.map { ["Range": "bytes=\($0.lowerBound)-\($0.upperBound - 1)"] } ?? [:]
            return try call("GET", key, headers: headers, replyBytes: range?.count ?? 0).body
        } catch let outage as Outage where outage.kind == .refused("NoSuchKey") {
            return nil
        }
    }

    func put(_ key: String, _ contents: Data) throws {
        try call("PUT", key, body: contents)
    }

    /// A missing one is no error.
    func delete(_ key: String) throws {
        do { try call("DELETE", key) } catch let outage as Outage where outage.kind == .refused("NoSuchKey") {}
    }

    /// The keys in a folder, without its name.
    func list(_ folder: String, pageSize: Int = 1_000) throws -> [String] {
        var (keys, next): ([String], String?) = ([], nil)
        let start = prefix + folder + "/"
        repeat {
            var query = ["list-type": "2", "prefix": start, "max-keys": "\(pageSize)"]
            query["continuation-token"] = next
            let page = try XMLTexts(call("GET", nil, query: query, replyBytes: 4 << 20).body)
            keys += page["Key"].filter { $0.hasPrefix(start) }.map { String($0.dropFirst(start.count)) }
            next = page["IsTruncated"] == ["true"] ? page["NextContinuationToken"].first : nil
        } while next != nil
        return keys
    }

    /// - Parameter key: Nil for the bucket itself.
    @discardableResult
    func call(
        _ method: String, _ key: String?, query: [String: String] = [:], headers: [String: String] = [:],
        body: Data? = nil,
        replyBytes: Int = 0, idleSeconds: Int = 5
    ) throws -> HTTPClient.Reply {
        var request = HTTPClient.Request(
            method, try url(of: key, query: query), headers: headers, body: body, replyBytes: max(replyBytes, 64 << 10),
            seconds: 3_600)
        (request.idleSeconds, request.signer) = (
            idleSeconds, ("aws:amz:\(storage.region):s3", storage.accessKeyID, storage.secretAccessKey)
        )
        request.headers["x-amz-content-sha256"] = try Cryptography.sha256(body ?? Data()).hexadecimal
        request.headers["x-amz-security-token"] = storage.sessionToken
        if let body {
            // Not every server checks the other hash.
            request.headers["Content-MD5"] = try Cryptography.md5(body).base64EncodedString()
            request.headers["Content-Type"] = "application/octet-stream"
        }
        var (pause, deadline) = (0.05, ContinuousClock.now + .seconds(8))
        while true {
            do { return try attempt(request) } catch let outage as Outage
                where outage.kind == .lost && pause < 1 && .now < deadline
            {}
            Thread.sleep(forTimeInterval: pause * .random(in: 0.5...1))
            pause *= 3
        }
    }

    private func attempt(_ request: HTTPClient.Request) throws -> HTTPClient.Reply {
        let reply: HTTPClient.Reply
        do { reply = try client.perform(request) } catch let failure as HTTPClient.Failure {
            throw Outage(kind: .lost, description: "Could not reach the object storage of \(name): \(failure).")
        }
        let isSuccess = (200..<300).contains(reply.status) && reply.body != nil
        // The end of an upload in parts can fail after its status has been sent.
        guard !isSuccess || request.method == "POST" else { return reply }
        let error = XMLTexts(reply.body)
        guard let code = error["Code"].first ?? (isSuccess ? nil : "status \(reply.status)") else { return reply }
        let advice =
            code == "NoSuchBucket"
            ? " The bucket does not exist."
            : reply.status == 403 ? " Check the access key, its secret, the region and what the key may do." : ""
        throw Outage(
            kind: isSuccess || reply.status >= 500 || reply.status == 429 || code == "RequestTimeout"
                ? .lost : .refused(code),
            description: "The object storage of \(name) answered \(Names.escaped(String(code.prefix(100)))).\(advice)")
    }

    /// libcurl before version 8 signs a query as it stands, so this writes the canonical form.
    private func url(of key: String?, query: [String: String]) throws -> URL {
        let path =
            key.map { (prefix + $0).split(separator: "/").map { Self.escaped(String($0)) }.joined(separator: "/") }
            ?? ""
        let items = query.sorted { $0.key < $1.key }.map { "\($0)=\(Self.escaped($1))" }.joined(separator: "&")
        guard let url = URL(string: "\(base)/\(path)\(items.isEmpty ? "" : "?")\(items)") else {
            throw ZoneLogError(.invalidArguments, "The endpoint of \(name) is not a URL.")
        }
        return url
    }

    private static func escaped(_ text: String) -> String {
        text.addingPercentEncoding(withAllowedCharacters: unreserved) ?? ""
    }

    private static let unreserved: CharacterSet = CharacterSet(
        charactersIn: "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~")
}
