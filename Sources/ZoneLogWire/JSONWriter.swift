import Foundation
import ZoneLogBytes
import ZoneLogModel

/// Writes JSON straight into bytes, which is many times faster than `JSONEncoder`. It places the commas itself.
package struct JSONWriter: ~Copyable {
    /// How to write a record's fields.
    package struct Style {
        /// Of a stored record; all if nil.
        package var desiredKeys: Set<String>?
        /// For a reader that would round a large integer.
        package var numbersAsStrings: Bool

        package init(desiredKeys: Set<String>? = nil, numbersAsStrings: Bool = false) {
            self.desiredKeys = desiredKeys
            self.numbersAsStrings = numbersAsStrings
        }
    }

    package var style: Style = Style()
    /// Whether to write times in a form that reads back exactly, instead of in whole milliseconds.
    package var writesExactDates: Bool
    /// Whether a stamp without a device gets an empty `deviceID`, as CloudKit's clients cannot do without the key.
    package var writesEveryDevice: Bool = false
    /// Gives assets a `downloadURL`.
    package var downloadURL: ((Asset) -> String)?

    package internal(set) var hasWrittenURLs: Bool = false
    /// The limits that the errors written so far have named.
    package internal(set) var limitsReached: Set<String> = []

    /// The `zoneID` member that each record gets, if any.
    private var zoneMember: ByteSlice?
    /// Whether it makes a `PackedBody`.
    package let isPacking: Bool
    private var output: TextBuffer
    private var packed: TextBuffer
    private var needsComma: Bool = false

    package init(writesExactDates: Bool = false, isPacking: Bool = false, capacity: Int = 1_024) {
        (self.writesExactDates, self.isPacking) = (writesExactDates, isPacking)
        output = TextBuffer(capacity: capacity)
        packed = TextBuffer(capacity: isPacking ? capacity : 0)
    }

    /// One object, as text.
    package static func text(_ members: (inout JSONWriter) throws -> Void) rethrows -> String {
        var json = JSONWriter()
        try json.object(members)
        return json.output.withView(\.string)
    }

    package var bytes: [UInt8] { output.withView(\.array) }
    package var data: Data { output.withView(\.data) }
    package var byteCount: Int { output.withView(\.count) }

    package mutating func takeData() -> Data {
        if isPacking {
            output.byte(0)
            packed.withView { output.append($0) }
        }
        return output.takeData()
    }

    mutating func packedPart(_ bytes: ByteView) {
        integer(Int64(bytes.count))
        packed.append(bytes)
    }

    /// A copy of what has been written since `byteCount` was this.
    package func text(from start: Int) -> ByteSlice {
        output.withView { ByteSlice(copying: (try? $0.dropFirst(start)) ?? .empty) }
    }

    /// A value that is already valid JSON.
    package mutating func literal(_ text: ByteSlice) {
        startValue()
        output.append(text.view)
    }

    @inline(__always) package mutating func object(_ members: (inout JSONWriter) throws -> Void) rethrows {
        try enclose(in: (UInt8(ascii: "{"), UInt8(ascii: "}")), members)
    }

    package mutating func array<Element>(
        _ elements: some Sequence<Element>, _ write: (inout JSONWriter, Element) throws -> Void
    ) rethrows {
        try enclose(in: (UInt8(ascii: "["), UInt8(ascii: "]"))) { json in
            for element in elements { try write(&json, element) }
        }
    }

    /// As `array(_:_:)`, which from another module would take each step of a range through a generic call.
    package mutating func array(count: Int, _ write: (inout JSONWriter, Int) throws -> Void) rethrows {
        try array(0..<count, write)
    }

    /// A member that is an object.
    package mutating func object(_ name: String, _ members: (inout JSONWriter) throws -> Void) rethrows {
        key(name)
        try object(members)
    }

    /// A member that is an array.
    package mutating func array<Element>(
        _ name: String, _ elements: some Sequence<Element>, _ write: (inout JSONWriter, Element) throws -> Void
    ) rethrows {
        key(name)
        try array(elements, write)
    }

    /// A member that is an array of objects.
    package mutating func objects<Element>(
        _ name: String, _ elements: some Sequence<Element>, _ members: (inout JSONWriter, Element) throws -> Void
    ) rethrows {
        try array(name, elements) { json, element in try json.object { try members(&$0, element) } }
    }

    /// Starts a member, whose value comes next.
    package mutating func key(_ name: String) {
        name.withView { key($0) }
    }

    mutating func key(_ name: ByteView) {
        string(name)
        output.byte(UInt8(ascii: ":"))
        needsComma = false
    }

    /// Starts a member whose name comes with its quotes and colon.
    @inline(__always) mutating func key(quoted name: StaticString) {
        startValue()
        output.append(literal: name)
        needsComma = false
    }

    /// A string member, left out if nil.
    package mutating func member(_ name: String, _ text: String?) {
        guard let text else { return }
        key(name)
        string(text)
    }

    package mutating func member(_ name: String, _ number: some BinaryInteger) {
        key(name)
        literal(String(number))
    }

    package mutating func member(_ name: String, orNull text: String?) {
        key(name)
        if let text { string(text) } else { literal("null") }
    }

    package mutating func member(_ name: String, _ flag: Bool) {
        key(name)
        literal(flag ? "true" : "false")
    }

    /// Text that is already valid JSON, such as a number.
    package mutating func literal(_ text: String) {
        startValue()
        output.append(text)
    }

    /// Whole members that are already valid JSON.
    @inline(__always) mutating func members(quoted text: StaticString) {
        startValue()
        output.append(literal: text)
    }

    /// Gives the records that follow a `zoneID`.
    package mutating func setZone(_ id: ZoneID) {
        var json = JSONWriter()
        json.zoneIDMember(id)
        zoneMember = json.output.withView(ByteSlice.init(copying:))
    }

    mutating func addZoneMember() {
        guard let zoneMember else { return }
        startValue()
        output.append(zoneMember.view)
    }

    mutating func integer(_ number: Int64) {
        startValue()
        if number < 0 { output.byte(UInt8(ascii: "-")) }
        output.decimal(number.magnitude)
    }

    mutating func changeTag(_ tag: UInt64) {
        startValue()
        output.byte(UInt8(ascii: "\""))
        output.digits(of: tag, radix: 36)
        output.byte(UInt8(ascii: "\""))
    }

    package mutating func string(_ text: String) {
        text.withView { string($0) }
    }

    @inline(__always) mutating func string(_ utf8: ByteView) {
        startValue()
        if output.appendQuotedIfPlain(utf8) { return }
        output.byte(UInt8(ascii: "\""))
        output.appendEscaping(utf8)
        output.byte(UInt8(ascii: "\""))
    }

    @inline(__always) private mutating func startValue() {
        if needsComma { output.byte(UInt8(ascii: ",")) }
        needsComma = true
    }

    @inline(__always) private mutating func enclose(
        in brackets: (UInt8, UInt8), _ body: (inout JSONWriter) throws -> Void
    ) rethrows {
        startValue()
        output.byte(brackets.0)
        needsComma = false
        try body(&self)
        output.byte(brackets.1)
        needsComma = true
    }
}
