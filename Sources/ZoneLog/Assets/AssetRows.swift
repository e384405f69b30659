import ZoneLogBytes
import ZoneLogModel
import ZoneLogStorage

/// One save's use of an asset. Its file is kept for as long as any of these is.
struct AssetUse {
    let asset: Asset
    let zone: Int
    let sequence: Int

    fileprivate static func prefix(of id: String) -> ByteString { [0] + id.withView(ByteString.init) }

    fileprivate var place: ByteString { ZoneKeys(zone: zone).block(startingAt: sequence) }
    fileprivate var key: ByteString { Self.prefix(of: asset.id) + place }
    /// The same, by zone.
    fileprivate var zoneKey: ByteString { [1] + place + asset.id.withView(ByteString.init) }
}

/// Bytes that have been stored, and that a save may name until they are collected.
struct Upload {
    let asset: Asset
    /// Who may name them, and in which zone. Empty for a replay's, which no user may.
    let user: String
    let zone: ZoneID
    let time: Instant

    fileprivate static func key(of id: String) -> ByteString { id.withView(ByteString.init) }

    fileprivate init(_ row: Cursor.Row) throws {
        var reader = ByteReader(row.value)
        asset = try Asset(id: row.key.string, size: reader.varint(), checksum: reader.fixed64())
        (user, zone) = (try reader.string(), try ZoneID(name: reader.string(), owner: reader.optionalString()))
        time = Instant(microseconds: try reader.signedVarint())
    }

    init(asset: Asset, user: String, zone: ZoneID, time: Instant) {
        (self.asset, self.user, self.zone, self.time) = (asset, user, zone, time)
    }
}

extension Transaction {
    /// Visits the uses of one asset, or of all in order of ID, for as long as `body` returns true.
    func forEachUse(of id: String = "", _ body: (AssetUse) throws -> Bool) throws {
        try cursor(over: .assets).scan(prefix: AssetUse.prefix(of: id)) { row in
            var (key, value) = (ByteReader(try row.key.dropFirst(1)), ByteReader(row.value))
            return try body(
                AssetUse(
                    asset: Asset(id: key.bytes(32).string, size: value.varint(), checksum: value.fixed64()),
                    zone: key.ordered(), sequence: key.ordered()))
        }
    }

    /// Whether a save in the log names it.
    func isInUse(asset id: String) throws -> Bool {
        let prefix = AssetUse.prefix(of: id)
        return try cursor(over: .assets).seek(atOrAfter: prefix)?.key.starts(with: prefix) ?? false
    }

    func needsFile(of id: String) throws -> Bool {
        try isInUse(asset: id) || upload(of: id) != nil
    }

    /// Every asset that a save in the log names, once.
    func forEachAsset(_ body: (Asset) throws -> Void) throws {
        var last = ""
        try forEachUse { use in
            if use.asset.id != last { try body(use.asset) }
            last = use.asset.id
            return true
        }
    }

    func upload(of id: String) throws -> Upload? {
        try cursor(over: .uploads).seek(atOrAfter: Upload.key(of: id)).flatMap {
            $0.key.string == id ? try Upload($0) : nil
        }
    }

    func uploads() throws -> [Upload] {
        var uploads: [Upload] = []
        try scan(.uploads) { row in
            uploads.append(try Upload(row))
            return true
        }
        return uploads
    }
}

extension WriteTransaction {
    func setUses(of assets: [Asset], at sequence: Int, in zone: ZoneState, to isPresent: Bool) throws {
        for asset in assets {
            let use = AssetUse(asset: asset, zone: zone.number, sequence: sequence)
            var value = ByteString()
            value.varint(asset.size)
            value.fixed(asset.checksum)
            try isPresent ? put(value, for: use.key, in: .assets) : delete(use.key, in: .assets)
            try isPresent ? put([], for: use.zoneKey, in: .assets) : delete(use.zoneKey, in: .assets)
        }
    }

    /// For a save that is dropped or erased.
    func releaseAssets(of event: StoredEvent, in zone: ZoneState) throws {
        guard event.kind == .save else { return }
        try setUses(of: EncodedFields.assets(in: event.header().fields), at: event.sequence, in: zone, to: false)
    }

    func releaseAssets(of zone: ZoneState) throws {
        let prefix = [1] + zone.keys.prefix
        while let row = try cursor(over: .assets).seek(atOrAfter: prefix), row.key.starts(with: prefix) {
            var key = ByteReader(try row.key.dropFirst(prefix.count))
            let sequence = try key.ordered()
            try setUses(of: [Asset(id: key.rest.string, size: 0, checksum: 0)], at: sequence, in: zone, to: false)
        }
    }

    func add(_ upload: Upload) throws {
        var row = ByteString()
        row.varint(upload.asset.size)
        row.fixed(upload.asset.checksum)
        for text in [upload.user, upload.zone.name, upload.zone.owner] { row.string(text) }
        row.signedVarint(upload.time.microseconds)
        try put(row, for: Upload.key(of: upload.asset.id), in: .uploads)
    }

    func removeUpload(of id: String) throws {
        try delete(Upload.key(of: id), in: .uploads)
    }
}
