import Foundation

/// The file of the pending upload, which is committed without the bytes of its first chunk.
///
/// Those are all alike, and would be over a third of the samples. What follows them, checksums included, is kept.
struct AbridgedUpload {
    static let firstChunk = Data(repeating: 0x55, count: 256 << 10)

    private let whole: URL
    private let tail: URL

    init(id: String, in samples: URL) {
        whole = samples.appendingPathComponent("store/assets/\(id)")
        tail = samples.appendingPathComponent("upload-tail.bin")
    }

    func abridge() throws {
        try Data(contentsOf: whole).dropFirst(Self.firstChunk.count).write(to: tail)
        try FileManager.default.removeItem(at: whole)
    }

    func restore() throws {
        try (Self.firstChunk + Data(contentsOf: tail)).write(to: whole)
    }
}
