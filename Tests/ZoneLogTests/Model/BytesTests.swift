import CProcessor
import Testing
import ZoneLogBytes

@Suite struct BytesTests {
    /// From the reference library, libxxhash, over the bytes 0, 1, 2…
    @Test(
        arguments: [
            (0, 0, 0xEF46_DB37_51D8_E999), (1, 0, 0xE934_A84A_DB05_2768), (4, 1, 0x9450_6F8C_7E58_70A9),
            (15, 2, 0xC92A_FF98_851A_EA31), (31, 3, 0xD15B_78AD_DCFD_3728), (32, 4, 0x4019_653E_C79A_821E),
            (100, 5, 0x9C50_2A83_DCB7_C69E), (255, .max, 0xEEE5_9088_8BB5_0713),
        ] as [(Int, UInt64, UInt64)])
    func xxh64MatchesTheReference(length: Int, seed: UInt64, expected: UInt64) {
        #expect((0..<length).map { UInt8($0) }.withView { XXH64.hash($0, seed: seed) } == expected)
    }

    /// The vectors are from RFC 3720: 32 bytes counting up, and 32 counting down.
    @Test(arguments: [false, true])
    func crc32cMatchesTheReference(isPortable: Bool) {
        let (up, down) = (Array(0..<32 as Range<UInt8>), Array((0..<32 as Range<UInt8>).reversed()))
        let crc = isPortable ? zonelog_crc32c_pair_portable(up, down, 4, .max) : zonelog_crc32c_pair(up, down, 4, .max)
        #expect(~crc == 0x113F_DB5C_46DD_794E)
    }

    @Test func aChecksumCoversEveryByteAtEveryLength() throws {
        for length in 8...70 {
            let checksums = try (-1..<length).map { flipped in
                try (0..<length).map { $0 == flipped ? 1 : 0 }.withView { try $0.checksum(seed: 7) }
            }
            #expect(Set(checksums).count == length + 1)
        }
    }

    @Test func aByteStringIsAValueAtEverySize() {
        var strings: [ByteString] = [[]]
        for index in 0..<600 {
            var longer = strings[index]
            longer.byte(UInt8(index % 251))
            var sibling = strings[index]
            sibling.byte(255)
            strings.append(longer)
        }
        for (length, string) in strings.enumerated() { #expect(string.array == (0..<length).map { UInt8($0 % 251) }) }
    }

    @Test func orderedNumbersSortAsBytesAndReadBack() throws {
        let numbers = [0, 1, 127, 128, 255, 256, 65_535, 65_536, 1 << 55]
        let keys = numbers.map { number in
            var writer = ByteString()
            writer.ordered(number)
            writer.varint(number)
            return writer.array
        }
        #expect(keys.sorted { $0.lexicographicallyPrecedes($1) } == keys)
        for (number, key) in zip(numbers, keys) {
            let read = try key.withView { bytes in
                var reader = ByteReader(bytes)
                return [try reader.ordered(), try reader.varint()]
            }
            #expect(read == [number, number])
        }
    }

    @Test(
        arguments: [[], [5, 1], [0x80], Array(repeating: 0xFF, count: 12), Array(repeating: 0xFF, count: 9) + [1]]
            as [[UInt8]])
    func aLengthThatOverrunsThrows(bytes: [UInt8]) {
        #expect(throws: MalformedBytes.self) {
            try bytes.withView { bytes in
                var reader = ByteReader(bytes)
                return try reader.string()
            }
        }
    }
}
