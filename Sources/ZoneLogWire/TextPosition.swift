/// A place in UTF-8 text, as an editor shows it.
package struct TextPosition: Sendable {
    package private(set) var line: Int = 1
    /// In Unicode scalars.
    private(set) var column: Int = 1
    private var followsReturn: Bool = false

    package init() {}

    /// A line ends with a return, a line feed or both.
    mutating func advance(over byte: UInt8) {
        if byte == UInt8(ascii: "\r") || byte == UInt8(ascii: "\n") {
            if byte == UInt8(ascii: "\r") || !followsReturn { line += 1 }
            column = 1
        } else if !UTF8.isContinuation(byte) {
            column += 1
        }
        followsReturn = byte == UInt8(ascii: "\r")
    }

    func advanced(over bytes: some Collection<UInt8>) -> TextPosition {
        // Counting is many times quicker than stepping, and most objects are on one line.
        guard !bytes.isEmpty, bytes.reduce(UInt8.max, min) > UInt8(ascii: "\r") else {
            return bytes.reduce(into: self) { $0.advance(over: $1) }
        }
        var next = self
        (next.column, next.followsReturn) = (bytes.reduce(column) { $0 &+ ($1 & 0xC0 == 0x80 ? 0 : 1) }, false)
        return next
    }
}
