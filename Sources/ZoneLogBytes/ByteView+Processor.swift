import CProcessor

extension ByteView {
    /// The CRC-32C of the first half and of the second, each rounded up to whole words, so they may overlap.
    ///
    /// With no tail to branch on and two sums in flight, it takes half the time of XXH64 on an event.
    @inlinable package func checksum(seed: UInt32) throws(MalformedBytes) -> UInt64 {
        guard count >= 8 else { throw MalformedBytes() }
        let words = (count &+ 15) / 16
        let state = UInt64(seed) | UInt64(seed &+ UInt32(truncatingIfNeeded: count)) << 32
        return ~zonelog_crc32c_pair(start, start + count - words &* 8, words, ~state)
    }

    /// Starts loading the first of these bytes into the processor's cache. A scan of the map mostly waits for memory.
    @inlinable package func prefetch(lines: Int = 6) {
        // A fixed number of lines, since a mispredicted loop costs more than a spare one.
        for line in 0..<lines { zonelog_prefetch(start + line &* 64) }
    }

    /// The same for what lies a little way past them, which need not exist.
    @inlinable package func prefetchBeyond() {
        ByteView(start: start + count + 1_024, count: 0).prefetch()
    }
}
