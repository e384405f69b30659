import Foundation
import ZoneLogBytes
import ZoneLogModel

/// One value of a document. Its errors are `invalidArguments`, and name its place, such as `operations[2].record`.
package struct JSONValue: Sendable {
    let document: JSONDocument
    let index: Int

    var node: JSONDocument.Node { document.nodes[index] }

    /// What it starts with.
    private var mark: Unicode.Scalar { Unicode.Scalar(node.mark) }
    var isNull: Bool { mark == "n" }
    var isArray: Bool { mark == "[" }
    private var isNumber: Bool { mark == "-" || ("0"..."9").contains(mark) }

    var successor: Int { document.successor(of: index) }
    private var raw: ByteView { document.raw(index) }

    package var asString: String? { mark == "\"" ? document.text(index) : nil }
    var asFlag: Bool? { mark == "t" ? true : mark == "f" ? false : nil }
    var asObject: JSONObject? { mark == "{" ? JSONObject(value: self) : nil }

    /// Nil unless it is exactly a whole number, however that is written.
    package var asInteger: Int64? {
        guard isNumber else { return nil }
        let text = raw.string
        if let plain = Int64(text) { return plain }
        guard let number = asDouble.flatMap(Int64.init(exactly:)) else { return nil }
        // A double this large would hide a fraction.
        return number.magnitude < 1 << 52 || Decimal(string: text) == Decimal(number) ? number : nil
    }

    /// Nil for a number too large or too small to be told from infinity or zero.
    package var asDouble: Double? {
        guard isNumber, let number = Double(raw.string), number.isFinite else { return nil }
        guard number == 0 else { return number }
        let significand = raw.buffer.prefix { $0 | 0x20 != UInt8(ascii: "e") }
        return significand.contains { (UInt8(ascii: "1")...UInt8(ascii: "9")).contains($0) } ? nil : number
    }

    package func string() throws -> String { try require(asString, "a string") }
    package func flag() throws -> Bool { try require(asFlag, "true or false") }
    package func integer() throws -> Int64 { try require(asInteger, "a whole number that fits in 64 bits") }
    package func double() throws -> Double { try require(asDouble, "a number that a double can hold") }
    package func object() throws -> JSONObject { try require(asObject, "an object") }

    package func array() throws -> [JSONValue] {
        guard isArray else { throw error("must be an array.") }
        var (elements, next): ([JSONValue], Int) = ([], index + 1)
        while next < node.end {
            let element = JSONValue(document: document, index: next)
            elements.append(element)
            next = element.successor
        }
        return elements
    }

    func require<Wanted>(_ found: Wanted?, _ kind: StaticString) throws -> Wanted {
        guard let found else { throw error("must be \(kind).") }
        return found
    }

    package func error(at key: String? = nil, _ problem: String) -> ZoneLogError {
        let path = path(to: key)
        var error = ZoneLogError(.invalidArguments, "\(path.isEmpty ? "The JSON" : path) \(problem)")
        error.mistake = (key.flatMap { asObject?.member($0) } ?? self).line
        return error
    }

    /// Nil unless its document is from a file.
    var line: Mistake? {
        document.origin.map { .line($0.advanced(over: document.bytes.view.buffer.prefix(Int(node.start))).line) }
    }

    /// To this, or to a member of it. It is empty for the whole document.
    func path(to key: String? = nil) -> String {
        func step(_ name: String) -> String { "." + Names.escaped(String(name.unicodeScalars.prefix(80))) }
        var (path, value) = (key.map(step) ?? "", self)
        while value.index > 0 {
            let parent = JSONValue(document: document, index: Int(value.node.parent))
            let name = parent.isArray ? nil : JSONValue(document: document, index: value.index - 1).asString
            (path, value) = ((name.map(step) ?? "[\(value.node.place)]") + path, parent)
        }
        return String(path.drop { $0 == "." })
    }
}
