/// The blanking of one record's past. It is logged, so that a replay blanks its own copy too.
package struct Erasure: Sendable {
    /// The incarnation's number.
    package let zone: Int
    /// The record's last event. The others are found from it.
    package let sequence: Int
    package var stamp: Stamp
    /// Whether it spares the records that had the name before this one, which may be other users'.
    package var sparesNamesakes: Bool

    package init(zone: Int, sequence: Int, stamp: Stamp, sparesNamesakes: Bool = false) {
        (self.zone, self.sequence, self.stamp, self.sparesNamesakes) = (zone, sequence, stamp, sparesNamesakes)
    }

    func encode(into writer: inout ByteString) {
        for number in [zone, sequence] { writer.varint(number) }
        stamp.encode(into: &writer)
        if sparesNamesakes { writer.byte(1) }
    }

    package init(from reader: inout ByteReader) throws {
        try self.init(zone: reader.position(), sequence: reader.position(), stamp: Stamp(from: &reader))
        sparesNamesakes = !reader.isAtEnd
        guard try !sparesNamesakes || reader.byte() == 1 else { throw MalformedBytes() }
    }
}
