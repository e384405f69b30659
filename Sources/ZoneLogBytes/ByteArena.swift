/// Keeps copies of bytes at addresses that stay the same for as long as the arena lives.
package struct ByteArena {
    private var chunks: [SharedBytes] = []
    /// The unused end of the last chunk.
    private var room: UnsafeMutableRawBufferPointer = UnsafeMutableRawBufferPointer(start: nil, count: 0)
    private var scratch: ByteString = ByteString()

    package init() {}

    package mutating func copy(_ bytes: ByteView) -> ByteView {
        guard let start = room.baseAddress, bytes.count <= room.count else {
            let chunk = SharedBytes(capacity: max(bytes.count, 512 << min(chunks.count, 7)))
            chunks.append(chunk)
            room = UnsafeMutableRawBufferPointer(start: chunk.start, count: chunk.capacity)
            return copy(bytes)
        }
        start.copyMemory(from: bytes.start, byteCount: bytes.count)
        room = UnsafeMutableRawBufferPointer(start: start + bytes.count, count: room.count - bytes.count)
        return ByteView(start: start, count: bytes.count)
    }

    package mutating func copy(_ text: String) -> ByteView {
        text.withView { copy($0) }
    }

    /// Keeps what `write` adds to an empty string, which is used again and so costs no allocation.
    package mutating func slice(writing write: (inout ByteString) throws -> Void) rethrows -> ByteSlice {
        var bytes = exchange(&scratch, with: ByteString())
        bytes.removeAll()
        try write(&bytes)
        let kept = bytes.withView { slice(copying: $0) }
        scratch = bytes
        return kept
    }

    /// A copy that outlives the arena, and shares an allocation with its neighbours.
    package mutating func slice(copying bytes: ByteView) -> ByteSlice {
        let view = copy(bytes)
        return ByteSlice(owner: chunks[chunks.count - 1], view: view)
    }
}
