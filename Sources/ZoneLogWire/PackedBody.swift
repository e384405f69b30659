import ZoneLogBytes
import ZoneLogModel

/// A body of JSON, a zero byte, and then records or operations in binary. Each stands in the JSON as its length.
/// `docs/server.md` gives the layout.
package enum PackedBody {
    package static var mediaType: String { "application/vnd.zonelog.packed" }

    /// An element of `records` or `operations`.
    package enum Element: Sendable {
        case object(JSONObject)
        case packed(Part)

        package var object: JSONObject? { if case .object(let object) = self { object } else { nil } }
    }

    package struct Part: Sendable {
        fileprivate let bytes: ByteSlice
        /// Its length in the JSON, for errors to name.
        fileprivate let place: JSONValue
    }

    /// In the order of their codes.
    fileprivate static let operations: [OperationType] = [
        .create, .update, .forceUpdate, .replace, .forceReplace, .delete, .forceDelete,
    ]

    /// Whether an `Accept` or `Content-Type` header names it.
    package static func isNamed(in header: String?) -> Bool {
        guard let header, header.utf8.count >= mediaType.utf8.count else { return false }
        return header == mediaType
            || header.lowercased().split(separator: ",").contains { entry in
                let words = entry.split { $0 == ";" || $0 == " " || $0 == "\t" }
                return words.first == mediaType[...]
                    && !words.contains { $0.hasPrefix("q=") && Double($0.dropFirst(2)) == 0 }
            }
    }
}

extension JSONObject {
    /// For the one array that the packed bytes belong to, if there are any.
    package func elements(_ key: String) throws -> [PackedBody.Element] {
        var taken = 0
        let packed = value.document.packed
        let elements: [PackedBody.Element] = try required(key).array().map { element in
            guard let packed, let length = element.asInteger.map(Int.init(clamping:)) else {
                return .object(try element.object())
            }
            guard length > 0, length <= packed.view.count - taken else {
                throw element.error("is not the length of a packed part. The body may have been cut short.")
            }
            defer { taken += length }
            return .packed(PackedBody.Part(bytes: packed.clampedSlice(from: taken, count: length), place: element))
        }
        guard taken == packed?.view.count ?? 0 else { throw error(at: key, "leaves some of the packed bytes unused.") }
        return elements
    }
}

extension PackedBody.Part {
    /// It is checked as one in JSON is, and has to be the very bytes that a store would make of its contents.
    package func record() throws -> Record {
        var unlimited = Int.max
        guard let header = try? RecordHeader(bytes.view),
            let fields = try? EncodedFields.decode(untrusted: header.fields, valuesLeft: &unlimited),
            case let record = try Record(
                checking: header.id, type: header.type.string, parent: header.parentID, tag: header.tag,
                created: header.created, modified: header.modified, fields: fields),
            record.stored?.bytes.view == bytes.view
        else { throw place.error("is not a packed record.") }
        return record
    }

    /// Its names and values are left for the modify to judge.
    /// - Parameter valuesLeft: Of those that the request may have. Each takes memory, however few its bytes.
    package func modification(valuesLeft: inout Int) throws -> Modification {
        var reader = ByteReader(bytes.view)
        func text() throws -> String {
            guard let text = String(validating: try reader.counted().buffer, as: UTF8.self) else {
                throw MalformedBytes()
            }
            return text
        }
        do {
            guard case let code = Int(try reader.byte()), code < PackedBody.operations.count else {
                throw MalformedBytes()
            }
            let (operation, name, given) = (PackedBody.operations[code], try text(), try text())
            let tag = operation.checksTag ? given : nil
            guard let policy = operation.savePolicy else {
                guard reader.isAtEnd else { throw MalformedBytes() }
                return .delete(Record.ID(name), ifChangeTagIs: tag)
            }
            var record = Record(type: try text(), name: name, changeTag: tag)
            switch try reader.byte() {
            case 0: break
            case 1: record.parent = nil
            case 2: record.parent = Record.ID(try text())
            default: throw MalformedBytes()
            }
            guard let edits = try EncodedFields.decode(untrusted: reader.rest, valuesLeft: &valuesLeft) else {
                throw ZoneLogError(.limitExceeded, "The packed operations have too many values. Split the request.")
            }
            for (key, value) in edits { record[key] = value }
            return .save(record, savePolicy: policy)
        } catch is MalformedBytes {
            throw place.error("is not a packed operation.")
        }
    }
}

extension JSONWriter {
    /// Writes an element of `records` in binary, if that is wanted and can stand for it.
    /// - Returns: False if it has to be written as JSON.
    package mutating func pack(_ record: Record?) -> Bool {
        guard isPacking, style.desiredKeys == nil, let stored = record?.stored, record?.isEdited == false else {
            return false
        }
        packedPart(stored.bytes.view)
        withExtendedLifetime(stored) {}
        return true
    }

    /// An element of `operations`. A save writes its edits, and checks its tag.
    package mutating func operation(_ modification: Modification) {
        guard isPacking, modification.operations.isEmpty, modification.savePolicy?.checksTag != false else {
            return object { $0.members(of: modification) }
        }
        var writer = ByteString(capacity: 512)
        func begin(_ operation: OperationType, tag: String?) {
            writer.byte(UInt8(PackedBody.operations.firstIndex(of: operation) ?? 0))
            for text in [modification.id.name, tag] { writer.string(text) }
        }
        switch modification.action {
        case .delete(_, let tag):
            begin(tag == nil ? .forceDelete : .delete, tag: tag)
        case .save(let record, _):
            let edits = record.edits
            begin(edits.changeTag == nil ? .create : .update, tag: edits.changeTag)
            writer.string(edits.type)
            writer.byte(edits.parent != nil ? 2 : edits.setsParent ? 1 : 0)
            if let parent = edits.parent { writer.string(parent.name) }
            writer.append(EncodedFields.encode(sorted: edits.fields.sorted { $0.key.bytesPrecede($1.key) }))
        }
        writer.withView { packedPart($0) }
    }
}
