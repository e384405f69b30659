import Foundation
import ZoneLog
import ZoneLogWire

extension Call {
    func uploadURLs() throws -> WebResponse {
        let (zone, tokens) = (try zone(of: body), try items("tokens"))
        try zone.checkUpload()
        let url = "\(baseURL)/upload/\(ticket(to: .upload, in: zone.id, of: database.scope))"
        return try WebResponse.json { json in
            try json.objects("tokens", tokens) { json, token in
                json.member("recordName", try token.string("recordName") ?? UUID().uuidString)
                json.member("fieldName", try token.string("fieldName"))
                json.member("url", url)
            }
        }
    }

    /// Within a zone an asset can be named again as it is. For another zone its bytes are copied.
    func rereferenceAssets() async throws -> WebResponse {
        let source = try zone(of: body)
        let target = try body.has("targetZoneID") ? zone(of: body, key: "targetZoneID") : source
        var results: [Result<Asset, ZoneLogError>] = []
        var (copies, room): ([Asset: Asset], Int) = ([:], limits.assetBytes)
        for item in try items("assets") {
            let id = Record.ID(try item.requiredString("recordName"))
            let key = try item.requiredString("fieldName")
            results.append(
                try await .awaitedItem {
                    guard let asset = try source.record(for: id, desiredKeys: [key])[key]?.asset else {
                        throw ZoneLogError(
                            .unknownItem, "The record \(id) has no asset in \(Names.quoted(key)).", recordID: id)
                    }
                    if let ready = target.id == source.id ? asset : copies[asset] { return ready }
                    guard asset.size <= room else {
                        throw ZoneLogError.overLimit(
                            "assetBytes", of: limits.assetBytes, "The request would copy too much", "Split it.",
                            recordID: id)
                    }
                    let copy = try await target.upload(source.bytes(of: asset))
                    (copies[asset], room) = (copy, room - asset.size)
                    return copy
                })
        }
        return try report(results, in: target)
    }

    /// For a client that has kept an asset for longer than its URL lasts.
    func downloadURLs() async throws -> WebResponse {
        let zone = try zone(of: body)
        var results: [Result<Asset, ZoneLogError>] = []
        for asset in try items("assets").map({ try $0.asset() }) {
            results.append(
                try await .awaitedItem {
                    _ = try await zone.bytes(of: asset).first { _ in true }
                    return asset
                })
        }
        return try report(results, in: zone)
    }

    private func report(_ results: [Result<Asset, ZoneLogError>], in zone: Zone) throws -> WebResponse {
        try reply { json in
            enter(zone.id, in: &json)
            json.array("assets", results) { json, result in
                switch result {
                case .success(let asset): json.bare(.asset(asset))
                case .failure(let error): json.error(error)
                }
            }
        }
    }

    func ticket(to purpose: Tickets.Purpose, in zone: ZoneID, of scope: Database.Scope) -> String {
        handler.tickets.issue(Tickets.Grant(purpose: purpose, caller: caller.withoutDevice, scope: scope, zone: zone))
    }
}

extension WebHandler {
    func upload(with ticket: String, type: String?) throws -> Endpoint {
        let grant = try tickets.grant(of: ticket, to: .upload)
        let boundary = type.flatMap(FormPart.boundary)
        let limit = min(store.limits.assetBytes, 1 << 60) + (boundary == nil ? 0 : 2 * FormPart.maximumHeadBytes)
        return Endpoint("upload", bodyBytes: limit, isUpload: true, user: grant.caller.user) { [self] body in
            let zone = try await zone(of: grant)
            let asset = try await zone.upload(
                boundary.map { WebBody(streaming: FormPart(body: body, boundary: $0)) } ?? body)
            return WebResponse.json { json in
                json.key("singleFile")
                json.bare(.asset(asset))
            }
        }
    }

    func download(_ name: String, with ticket: String, for request: WebRequest) throws -> Endpoint? {
        let grant = try tickets.grant(of: ticket, to: .download)
        guard let asset = Asset(urlName: name) else { return nil }
        return Endpoint("download", user: grant.caller.user) { [self] _ in
            let whole = try await zone(of: grant).bytes(of: asset)
            let tag = "\"\(asset.urlName)\""
            let range = request.byteRange(within: asset.size, taggedAs: tag)
            let bytes = range.map(whole.limited) ?? whole
            // A refusal has to come before the status is sent.
            do { _ = try await bytes.first { _ in true } } catch let error as ZoneLogError
                where error.code == .assetNotAvailable
            {
                throw Refusal(status: 404, error: ZoneLogError(error.code, error.message))
            }
            guard range?.isEmpty != true else { throw Refusal.rangeOutside(size: asset.size) }
            var response = WebResponse(
                status: range == nil ? 200 : 206, type: "application/octet-stream",
                body: WebBody(streaming: bytes, length: range?.count ?? asset.size))
            (response.headers["Accept-Ranges"], response.headers["ETag"]) = ("bytes", tag)
            response.headers["Content-Range"] = range.map {
                "bytes \($0.lowerBound)-\($0.upperBound - 1)/\(asset.size)"
            }
            // Whatever a user stored must never run as a page of this origin.
            response.headers["Content-Disposition"] = "attachment"
            response.headers["Content-Security-Policy"] = "default-src 'none'; sandbox"
            return response
        }
    }

    private func zone(of grant: Tickets.Grant) async throws -> Zone {
        try await requireSession(of: grant.caller)
        return try grant.caller.database(grant.scope, in: store).zone(grant.zone)
    }
}

extension Asset {
    var urlName: String { "\(id)-\(size)-\(String(checksum, radix: 16))" }

    fileprivate init?(urlName: String) {
        let parts = urlName.split(separator: "-")
        guard parts.count == 3, let size = Int(parts[1]), let checksum = UInt64(parts[2], radix: 16) else { return nil }
        self.init(id: String(parts[0]), size: size, checksum: checksum)
    }
}
