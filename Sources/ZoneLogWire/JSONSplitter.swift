import Foundation
import ZoneLogBytes
import ZoneLogModel

/// Cuts a stream into JSON objects, holding only one at a time. They may come one to a line, pretty-printed, or in an
/// array, and in UTF-8 or UTF-16.
///
/// It finds where each object ends, and leaves the rest of the grammar to the decoder.
package struct JSONSplitter {
    /// What may come next outside an object.
    private enum Expectation {
        case objectOrArray, firstElement, element, commaOrEnd
    }

    /// The line that the last object began on, or that the last error is about.
    package private(set) var line: Int = 1
    /// Where the last object began.
    package private(set) var start: TextPosition = TextPosition()

    private let read: () throws -> [UInt8]
    private let maximumBytes: Int
    private var transcoder: UTF8Transcoder = UTF8Transcoder()
    private var chunk: [UInt8] = []
    private var offset: Int = 0
    private var isExhausted: Bool = false
    /// Of the next byte.
    private var position: TextPosition = TextPosition()
    private var expectation: Expectation = .objectOrArray

    /// - Parameter read: Returns the next bytes, or none at the end.
    package init(maximumBytes: Int, read: @escaping () throws -> [UInt8]) {
        self.maximumBytes = maximumBytes
        self.read = read
    }

    /// The next object in UTF-8, or nil at the end. It reads no further than that object's last byte needs.
    package mutating func next() throws -> Data? {
        while case let here = position, let byte = try nextByte() {
            (start, line) = (here, here.line)
            switch (Unicode.Scalar(byte), expectation) {
            case (" ", _), ("\t", _), ("\r", _), ("\n", _):
                continue
            case ("{", .objectOrArray):
                return try restOfObject()
            case ("{", .firstElement), ("{", .element):
                expectation = .commaOrEnd
                return try restOfObject()
            case ("[", .objectOrArray):
                expectation = .firstElement
            case (",", .commaOrEnd):
                expectation = .element
            case ("]", .firstElement), ("]", .commaOrEnd):
                expectation = .objectOrArray
            case ("]", .element):
                throw ZoneLogError(.invalidArguments, "The array ends in a comma. Remove it.")
            default:
                let advice = JSONDocument.advice(onFinding: chunk[(offset - 1)...])
                // Joining files leaves their byte order marks in the middle.
                if byte == 0xEF, try nextByte() == 0xBB, try nextByte() == 0xBF { continue }
                let found =
                    byte < 0x80 ? Names.quoted(String(Unicode.Scalar(byte))) : "the byte 0x\(String(byte, radix: 16))"
                let wanted = expectation == .commaOrEnd ? "\",\" or \"]\"" : "a JSON object"
                throw ZoneLogError(.invalidArguments, "Expected \(wanted) and found \(found).\(advice)")
            }
        }
        guard expectation == .objectOrArray else {
            throw ZoneLogError(.invalidArguments, "The input ends inside an array. It may have been cut short.")
        }
        return nil
    }

    private mutating func restOfObject() throws -> Data {
        var (object, nesting) = ([UInt8(ascii: "{")], Nesting())
        while nesting.depth > 0 {
            guard try refill() else {
                throw mistake(in: object)
                    ?? ZoneLogError(
                        .invalidArguments, "The object that starts here is never closed. It may have been cut short.")
            }
            let length = try chunk.withView { nesting.follow(try $0.dropFirst(offset)) }
            let run = chunk[offset..<offset + length]
            object += run
            (offset, position) = (run.endIndex, position.advanced(over: run))
            guard nesting.depth <= JSONDocument.maximumDepth, object.count <= maximumBytes else {
                let finding =
                    nesting.depth > JSONDocument.maximumDepth
                    ? "nests more than \(JSONDocument.maximumDepth) deep" : "has more than \(maximumBytes) bytes"
                throw mistake(in: object)
                    ?? ZoneLogError(
                        .limitExceeded, "The object that starts here \(finding). Check its brackets, or split it.")
            }
            if nesting.depth > 0, offset < chunk.count, let byte = try nextByte() {
                throw mistake(in: object) ?? controlCharacterError(byte)
            }
        }
        if let valid = object.withView(\.bytesBeforeInvalidUTF8) {
            line = start.advanced(over: valid).line
            throw ZoneLogError(
                .invalidArguments, "This line is not valid UTF-8 or UTF-16. Save the file as UTF-8.")
        }
        return Data(object)
    }

    /// A bracket or quote that is left out shows as an object without an end, long after the mistake.
    private mutating func mistake(in unfinished: [UInt8]) -> ZoneLogError? {
        let error = JSONDocument.mistake(inUnfinished: Data(unfinished), at: start)
        if case .line(let number) = error?.mistake { line = number }
        return error
    }

    private mutating func controlCharacterError(_ byte: UInt8) -> ZoneLogError {
        let endsLine = byte == UInt8(ascii: "\n") || byte == UInt8(ascii: "\r")
        line = endsLine ? position.line - 1 : position.line
        let character = Names.escaped(String(Unicode.Scalar(byte)))
        return ZoneLogError(
            .invalidArguments,
            endsLine
                ? "A string is still open at the end of the line."
                : "A string holds a raw \(character). Write it as an escape.")
    }

    /// - Returns: False at the end of the input.
    private mutating func refill() throws -> Bool {
        while offset == chunk.count && !isExhausted {
            let raw = try read()
            (chunk, offset, isExhausted) = (transcoder.convert(raw), 0, raw.isEmpty)
        }
        return offset < chunk.count
    }

    private mutating func nextByte() throws -> UInt8? {
        guard try refill() else { return nil }
        let byte = chunk[offset]
        offset += 1
        position.advance(over: byte)
        return byte
    }
}

/// How deep an object's brackets stand, through any number of chunks.
private struct Nesting {
    var depth: Int = 1
    private var isInString: Bool = false
    private var isEscaped: Bool = false

    /// Stops after the bracket that ends the object or goes too deep, or before a control character in a string.
    /// - Returns: How many bytes it took.
    mutating func follow(_ text: ByteView) -> Int {
        var offset = 0
        while depth > 0 && depth <= JSONDocument.maximumDepth {
            if isInString && !isEscaped { offset = text.endOfPlainText(from: offset) }
            guard let byte: UInt8 = try? text.integer(at: offset), !isInString || byte >= 0x20 else { break }
            offset += 1
            if isInString {
                (isInString, isEscaped) = (
                    isEscaped || byte != UInt8(ascii: "\""), !isEscaped && byte == UInt8(ascii: "\\")
                )
                continue
            }
            switch Unicode.Scalar(byte) {
            case "\"": isInString = true
            case "{", "[": depth += 1
            case "}", "]": depth -= 1
            default: break
            }
        }
        return offset
    }
}
