import Dispatch
import ZoneLog
import ZoneLogBytes
import ZoneLogWire

/// Encodes a page once for all the requests that one commit wakes.
///
/// Each of them still reads for itself, which settles what it may see. Only those that read the same bytes share a text.
package final class SharedPages: Sendable {
    private struct Key: Hashable {
        let zone: ZoneID
        let style: [Bool]
        let page: ByteSlice

        static func == (left: Key, right: Key) -> Bool {
            left.zone == right.zone && left.style == right.style && left.page.view == right.page.view
        }

        /// A page starts with a tag, which is random.
        func hash(into hasher: inout Hasher) {
            hasher.combine(try? page.view.integer(at: 0, as: UInt64.self))
            hasher.combine(page.view.count)
        }
    }

    private enum Text {
        case unwritten
        case shared(ByteSlice)
        /// It has an asset, whose URL is its reader's own, or is too large to keep.
        case personal
    }

    /// A smaller page takes less time to encode than to find.
    private static var minimumBytes: Int { 2 << 10 }
    /// Of the pages that are kept, and again of their texts.
    private static var maximumBytes: Int { 32 << 20 }

    private let texts: Locked<(byPage: [Key: Locked<Text>], pageBytes: Int, textBytes: Int)> = Locked(([:], 0, 0))

    private let lifetime: DispatchTimeInterval

    package init(keptFor lifetime: DispatchTimeInterval = .seconds(1)) {
        self.lifetime = lifetime
    }

    package func write(
        _ changes: RecordChanges, of zone: ZoneID, to json: inout JSONWriter, encode: (inout JSONWriter) throws -> Void
    ) throws {
        let style = [json.writesExactDates, json.writesEveryDevice, json.style.numbersAsStrings]
        // The others wait at this lock while the first encodes.
        let isWritten = try text(for: Key(zone: zone, style: style, page: changes.bytes))?.withLock { text in
            switch text {
            case .personal:
                return false
            case .shared(let shared):
                json.literal(shared)
            case .unwritten:
                let start = json.byteCount
                try encode(&json)
                text =
                    !json.hasWrittenURLs && takeRoom(for: json.byteCount - start)
                    ? .shared(json.text(from: start)) : .personal
            }
            return true
        }
        if isWritten != true { try encode(&json) }
    }

    private func text(for key: Key) -> Locked<Text>? {
        guard key.page.view.count >= Self.minimumBytes else { return nil }
        return texts.withLock { texts in
            if let found = texts.byPage[key] { return found }
            guard texts.pageBytes + key.page.view.count <= Self.maximumBytes else { return nil }
            if texts.byPage.isEmpty {
                DispatchQueue.global().asyncAfter(deadline: .now() + lifetime) {
                    self.texts.withLock { $0 = ([:], 0, 0) }
                }
            }
            let text = Locked(Text.unwritten)
            (texts.byPage[key], texts.pageBytes) = (text, texts.pageBytes + key.page.view.count)
            return text
        }
    }

    private func takeRoom(for byteCount: Int) -> Bool {
        texts.withLock { texts in
            guard !texts.byPage.isEmpty, texts.textBytes + byteCount <= Self.maximumBytes else { return false }
            texts.textBytes += byteCount
            return true
        }
    }
}
