import Foundation
import ZoneLogCommit

/// Replaces what users wrote with noise of the same size. Within one export, equal things stay equal and different
/// names stay different.
///
/// The noise is `Hasher`'s SipHash under a random secret, which is never stored, so it cannot be undone or guessed at.
struct Redaction {
    private var secret: Hasher = Hasher()

    /// A character is replaced by another from its own alphabet, which keeps a name's length in bytes.
    private static let alphabets: [[ClosedRange<UInt32>]] = [
        [0x2D...0x2D, 0x30...0x39, 0x41...0x5A, 0x5F...0x5F, 0x61...0x7A],
        [0x20...0x2C, 0x2E...0x2F, 0x3A...0x40, 0x5B...0x5E, 0x60...0x60, 0x7B...0x7E], [0...0x1F, 0x7F...0x7F],
        [0x80...0x7FF], [0x800...0xD7FF, 0xE000...0xFFFF], [0x10000...0x10FFFF],
    ]

    init() {
        for _ in 0..<4 { secret.combine(UInt64.random(in: 0...UInt64.max)) }
    }

    func redact(_ commit: inout PlannedCommit, assets: (Asset) -> Asset) throws {
        switch commit.content {
        case .zone(let zone, var event, let horizon):
            event.stamp = redacted(event.stamp)
            commit.content = .zone(redacted(zone), event, horizon)
        case .erasure(let zone, var erasure):
            erasure.stamp = redacted(erasure.stamp)
            commit.content = .erasure(redacted(zone), erasure)
        case .records(let zone, var records):
            for index in records.events.indices {
                records.events[index].record = redacted(records.events[index], assets: assets)
            }
            // A receipt has a hash of the request's contents, and messages that name records.
            (records.requestID, records.receipt) = (records.requestID.map(name), nil)
            commit.content = records.sequences.isEmpty ? .forgotten : .records(redacted(zone), records)
        case .rules:
            // They may name users, or quote what those wrote.
            commit.content = .forgotten
        case .schema(var change):
            change.stamp = redacted(change.stamp)
            commit.content = .schema(change)
        case .share(var change):
            let share = change.share
            change.share = Share(
                zoneID: redacted(share.zoneID), root: share.root.map { Record.ID(name($0.name)) },
                link: name(String(share.link.prefix(ZoneID.linkPrefixLength)))
                    + name(String(share.link.dropFirst(ZoneID.linkPrefixLength))))
            change.share.linkPermission = share.linkPermission
            change.share.participants = share.participants.map {
                Share.Participant(
                    user: name($0.user), permission: $0.permission, hasAccepted: $0.hasAccepted, isInvited: $0.isInvited
                )
            }
            change.stamp = redacted(change.stamp)
            commit.content = .share(change)
        case .view(let zone, var change):
            (change.mirror, change.stamp) = (redacted(.hidden(named: change.mirror)).name, redacted(change.stamp))
            commit.content = .view(redacted(zone), change)
        case .subscription:
            commit.content = .forgotten
        case .forgotten, .upkeep:
            break
        }
    }

    private func redacted(_ zone: ZoneID) -> ZoneID {
        if zone.isMirror, let number = zone.sourceNumber {
            return .mirror(of: name(String(zone.name.drop { $0 != "-" }.dropFirst())), in: number)
        }
        guard !zone.isView else { return .hidden(named: zone.name, for: name(zone.owner ?? "")) }
        return ZoneID(name: name(zone.name), owner: zone.owner.map(name))
    }

    private func redacted(_ stamp: Stamp) -> Stamp {
        Stamp(at: stamp.instant, user: name(stamp.user), device: stamp.device.map(name))
    }

    private func redacted(_ event: PlannedEvent, assets: (Asset) -> Asset) -> StoredRecord {
        let header = event.record.header
        var contents = ByteString()
        if event.isDeletion {
            contents.append(name(header.fields.string))
        } else if event.kind == .mirrored {
            contents.append(header.fields)
        } else {
            let fields = Record(event.record).fields.sorted { $0.key < $1.key }
            contents = EncodedFields.encode(sorted: fields.map { ($0.key, redacted($0.value).mappingAssets(assets)) })
        }
        return StoredRecord(
            id: Record.ID(name(header.name.string)), type: header.type.string,
            parent: header.parentID.map { Record.ID(name($0.name)) },
            tag: header.tag, created: redacted(header.created), modified: redacted(header.modified), fields: contents)
    }

    private func redacted(_ value: Value) -> Value {
        switch value {
        case .string(let text):
            let letters = noise(for: value, count: text.utf8.count).map {
                $0 < 40 ? UInt8(ascii: " ") : UInt8(ascii: "a") + $0 % 26
            }
            return .string(String(decoding: letters, as: UTF8.self))
        case .bytes(let data):
            return .bytes(Data(noise(for: value, count: data.count)))
        case .location(let place):
            let bytes = noise(for: value, count: 4).map(Double.init)
            var moved = Location(
                latitude: (bytes[0] * 256 + bytes[1]) / 365 - 90, longitude: (bytes[2] * 256 + bytes[3]) / 183 - 180)
            for (_, path) in Location.readings { moved[keyPath: path] = place[keyPath: path].map { _ in 0 } }
            moved.timestamp = place.timestamp
            return .location(moved)
        case .reference(let link):
            return .reference(to: Record.ID(name(link.target.name)), action: link.action)
        case .list(let list):
            return .list(Value.List(list.map(redacted), of: list.kind))
        case .int64, .double, .date, .asset:
            return value
        }
    }

    private func noise(for value: Value, count: Int) -> [UInt8] {
        var seeded = secret
        seeded.combine(value)
        var bytes: [UInt8] = []
        while bytes.count < count {
            let word = seeded.word(at: bytes.count)
            for shift in stride(from: 0, to: 64, by: 8) { bytes.append(UInt8(truncatingIfNeeded: word >> shift)) }
        }
        return Array(bytes.prefix(count))
    }

    /// A permutation of all names that leaves the default zone's where it is.
    private func name(_ original: String) -> String {
        guard !original.hasSameBytes(as: ZoneID.defaultName) else { return original }
        let shuffled = shuffle(original)
        return shuffled.hasSameBytes(as: ZoneID.defaultName) ? shuffle(shuffled) : shuffled
    }

    /// A Feistel network over the characters' places in their alphabets.
    private func shuffle(_ name: String) -> String {
        var letters = name.unicodeScalars.map { Letter($0, in: Self.alphabets) }
        var shape = secret
        for letter in letters { shape.combine(letter.size) }
        let halves = [0..<letters.count / 2, letters.count / 2..<letters.count]
        for round in 0..<8 {
            var key = shape
            key.combine(round)
            for index in halves[round % 2] { key.combine(letters[index].place) }
            for index in halves[1 - round % 2] {
                letters[index].place =
                    (letters[index].place + UInt32(key.word(at: index) % UInt64(letters[index].size)))
                    % letters[index].size
            }
        }
        return String(String.UnicodeScalarView(letters.map(\.scalar)))
    }
}

private struct Letter {
    private let alphabet: [ClosedRange<UInt32>]
    let size: UInt32
    var place: UInt32

    init(_ scalar: Unicode.Scalar, in alphabets: [[ClosedRange<UInt32>]]) {
        alphabet = alphabets.first { $0.contains { $0.contains(scalar.value) } } ?? [scalar.value...scalar.value]
        size = alphabet.reduce(0) { $0 + UInt32($1.count) }
        place = alphabet.reduce(0) {
            $0
                + (scalar.value > $1.upperBound
                    ? UInt32($1.count) : $1.contains(scalar.value) ? scalar.value - $1.lowerBound : 0)
        }
    }

    var scalar: Unicode.Scalar {
        var rest = place
        for range in alphabet {
            if rest < range.count { return Unicode.Scalar(range.lowerBound + rest) ?? "?" }
            rest -= UInt32(range.count)
        }
        return "?"
    }
}

extension Hasher {
    fileprivate func word(at index: Int) -> UInt64 {
        var copy = self
        copy.combine(index)
        return UInt64(truncatingIfNeeded: copy.finalize())
    }
}
