import Synchronization

/// One heap allocation that is filled, and then shared by slices.
@usableFromInline package final class SharedBytes: @unchecked Sendable {
    @usableFromInline let start: UnsafeMutableRawPointer
    @usableFromInline let capacity: Int

    /// When a page is freed, `malloc` gives its memory back to the system, and the next page has to fault it in again.
    /// So one allocation of about that size is kept. Its first word is its capacity.
    nonisolated(unsafe) private static let spare: Atomic<UnsafeMutableRawPointer?> = Atomic(nil)
    private static var pageSizes: Range<Int> { 48 << 10..<512 << 10 }

    @usableFromInline init(capacity wanted: Int) {
        let isPage = Self.pageSizes.contains(wanted)
        let spare = isPage ? Self.spare.exchange(nil, ordering: .acquiring) : nil
        if let spare, (wanted...2 * wanted).contains(spare.load(as: Int.self)) {
            (start, capacity) = (spare, spare.load(as: Int.self))
            return
        }
        spare?.deallocate()
        capacity = isPage ? wanted + wanted / 8 : wanted
        start = .allocate(byteCount: capacity, alignment: MemoryLayout<Int>.alignment)
    }

    deinit {
        guard Self.pageSizes.contains(capacity) else {
            start.deallocate()
            return
        }
        start.storeBytes(of: capacity, as: Int.self)
        Self.spare.exchange(start, ordering: .acquiringAndReleasing)?.deallocate()
    }
}

/// Immutable bytes that keep their allocation alive. Slicing copies nothing.
@usableFromInline package struct ByteSlice: @unchecked Sendable {
    @usableFromInline let owner: SharedBytes
    @usableFromInline package let view: ByteView

    @inlinable init(owner: SharedBytes, view: ByteView) {
        self.owner = owner
        self.view = view
    }

    package init(copying bytes: ByteView) {
        owner = SharedBytes(capacity: bytes.count)
        owner.start.copyMemory(from: bytes.start, byteCount: bytes.count)
        view = ByteView(start: owner.start, count: bytes.count)
    }

    /// Empty if the range is not within this slice.
    @inlinable package func clampedSlice(from offset: Int, count: Int) -> ByteSlice {
        ByteSlice(owner: owner, view: (try? view.slice(from: offset, count: count)) ?? .empty)
    }

    /// Copies several views into one allocation.
    @usableFromInline package struct Builder: ~Copyable {
        @usableFromInline let owner: SharedBytes
        @usableFromInline var filled: Int = 0

        @inlinable package init(capacity: Int) {
            owner = SharedBytes(capacity: capacity)
        }

        @inlinable package var count: Int { filled }

        @inlinable package mutating func append(_ bytes: ByteView) throws(MalformedBytes) {
            guard bytes.count <= owner.capacity &- filled else { throw MalformedBytes() }
            (owner.start + filled).copyMemory(from: bytes.start, byteCount: bytes.count)
            filled &+= bytes.count
        }

        @inlinable package consuming func finish() -> ByteSlice {
            ByteSlice(owner: owner, view: ByteView(start: owner.start, count: filled))
        }
    }
}
