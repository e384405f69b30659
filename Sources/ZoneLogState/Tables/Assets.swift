import ZoneLogStorage

/// One save's use of an asset. Its file is kept for as long as any of these is.
package struct AssetUse {
    package let asset: Asset
    package let zone: Int
    package let sequence: Int

    fileprivate static func prefix(of id: String) -> ByteString { [0] + ByteString(utf8: id) }

    fileprivate var place: ByteString { ZoneKeys(zone: zone).block(startingAt: sequence) }
    fileprivate var key: ByteString { Self.prefix(of: asset.id) + place }
    /// The same, by zone.
    fileprivate var zoneKey: ByteString { [1] + place + ByteString(utf8: asset.id) }
}

/// Which saves name each asset.
package struct AssetTable {
    let transaction: Transaction

    /// Visits the uses of one asset, or of all in order of ID, for as long as `body` returns true.
    package func forEachUse(of id: String = "", _ body: (AssetUse) throws -> Bool) throws {
        try transaction.cursor(over: .assets).scan(prefix: AssetUse.prefix(of: id)) { row in
            var (key, value) = (ByteReader(try row.key.dropFirst(1)), ByteReader(row.value))
            return try body(
                AssetUse(
                    asset: Asset(id: key.bytes(32).string, size: value.varint(), checksum: value.fixed64()),
                    zone: key.ordered(), sequence: key.ordered()))
        }
    }

    /// Whether a save in the log names it.
    package func isInUse(_ id: String) throws -> Bool {
        try transaction.hasRow(withPrefix: AssetUse.prefix(of: id), in: .assets)
    }

    /// Those that a zone's saves name, with any repeats.
    package func ids(in zone: ZoneState) throws -> [String] {
        try transaction.rows(of: .assets, prefix: [1] + zone.keys.prefix) {
            try $0.key.dropFirst($0.key.count - 32).string
        }
    }

    /// Every asset that a save in the log names, once.
    package func forEachAsset(_ body: (Asset) throws -> Void) throws {
        var last = ""
        try forEachUse { use in
            if use.asset.id != last { try body(use.asset) }
            last = use.asset.id
            return true
        }
    }
}

struct AssetWriter {
    let transaction: WriteTransaction

    func setUses(of assets: [Asset], at sequence: Int, in zone: ZoneState, to isPresent: Bool) throws {
        for asset in assets {
            let use = AssetUse(asset: asset, zone: zone.number, sequence: sequence)
            var value = ByteString()
            value.varint(asset.size)
            value.fixed(asset.checksum)
            try transaction.set(isPresent ? value : nil, for: use.key, in: .assets)
            try transaction.set(isPresent ? ByteString() : nil, for: use.zoneKey, in: .assets)
        }
    }

    func release(of zone: ZoneState) throws {
        let prefix = [1] + zone.keys.prefix
        while let row = try transaction.cursor(over: .assets).seek(atOrAfter: prefix), row.key.starts(with: prefix) {
            var key = ByteReader(try row.key.dropFirst(prefix.count))
            let sequence = try key.ordered()
            try setUses(of: [Asset(id: key.rest.string, size: 0, checksum: 0)], at: sequence, in: zone, to: false)
        }
    }
}
