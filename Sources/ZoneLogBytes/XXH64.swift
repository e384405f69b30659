/// Yann Collet's XXH64 hash. It finds accidental damage and is no defence against forgery.
package enum XXH64 {
    private static var prime1: UInt64 { 0x9E37_79B1_85EB_CA87 }
    private static var prime2: UInt64 { 0xC2B2_AE3D_27D4_EB4F }
    private static var prime3: UInt64 { 0x1656_67B1_9E37_79F9 }
    private static var prime4: UInt64 { 0x85EB_CA77_C2B2_AE63 }
    private static var prime5: UInt64 { 0x27D4_EB2F_1656_67C5 }

    package static func hash(_ bytes: ByteString, seed: UInt64 = 0) -> UInt64 {
        bytes.withView { hash($0, seed: seed) }
    }

    package static func hash(_ bytes: ByteView, seed: UInt64 = 0) -> UInt64 {
        var next = bytes.start
        var left = bytes.count
        var state = seed &+ prime5

        if left >= 32 {
            var lanes = (seed &+ prime1 &+ prime2, seed &+ prime2, seed, seed &- prime1)
            repeat {
                lanes.0 = mix(lanes.0, word(at: next))
                lanes.1 = mix(lanes.1, word(at: next + 8))
                lanes.2 = mix(lanes.2, word(at: next + 16))
                lanes.3 = mix(lanes.3, word(at: next + 24))
                next += 32
                left &-= 32
            } while left >= 32
            state = rotate(lanes.0, 1) &+ rotate(lanes.1, 7) &+ rotate(lanes.2, 12) &+ rotate(lanes.3, 18)
            state = fold(fold(fold(fold(state, lanes.0), lanes.1), lanes.2), lanes.3)
        }
        state &+= UInt64(truncatingIfNeeded: bytes.count)

        while left >= 8 {
            state = rotate(state ^ mix(0, word(at: next)), 27) &* prime1 &+ prime4
            next += 8
            left &-= 8
        }
        if left >= 4 {
            let half = UInt64(UInt32(littleEndian: next.loadUnaligned(as: UInt32.self)))
            state = rotate(state ^ (half &* prime1), 23) &* prime2 &+ prime3
            next += 4
            left &-= 4
        }
        while left > 0 {
            state = rotate(state ^ (UInt64(next.load(as: UInt8.self)) &* prime5), 11) &* prime1
            next += 1
            left &-= 1
        }

        state = (state ^ (state >> 33)) &* prime2
        state = (state ^ (state >> 29)) &* prime3
        return state ^ (state >> 32)
    }

    @inline(__always) private static func word(at address: UnsafeRawPointer) -> UInt64 {
        UInt64(littleEndian: address.loadUnaligned(as: UInt64.self))
    }

    @inline(__always) private static func rotate(_ value: UInt64, _ bits: UInt64) -> UInt64 {
        value &<< bits | value &>> (64 &- bits)
    }

    @inline(__always) private static func mix(_ lane: UInt64, _ input: UInt64) -> UInt64 {
        rotate(lane &+ input &* prime2, 31) &* prime1
    }

    @inline(__always) private static func fold(_ state: UInt64, _ lane: UInt64) -> UInt64 {
        (state ^ mix(0, lane)) &* prime1 &+ prime4
    }
}
