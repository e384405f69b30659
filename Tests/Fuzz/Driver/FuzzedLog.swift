#if Fuzzing
import Foundation
import ZoneLog
import ZoneLogBytes
import ZoneLogCommit

/// Holds groups without their versions and checksums, and puts those right as it hands them on.
final class FuzzedLog: CommitLog {
    let bodies: Locked<Data> = Locked(Data())
    private let missed: Data

    init(bodies missed: Data = Data()) {
        self.missed = missed
    }

    func begin(at place: LogPlace, missed apply: (CommitGroup) throws -> Void) throws {
        try missed.withView { bytes in
            var bodies = ByteReader(bytes)
            while !bodies.isAtEnd {
                var sealed: ByteString = [1]
                sealed.counted(try bodies.counted())
                sealed.fixed(XXH64.hash(sealed))
                let group = try Self.group(in: sealed)
                precondition((try? Self.group(in: group.encoded).encoded) == group.encoded)
                try apply(group)
            }
        }
    }

    func append(_ group: CommitGroup) {
        bodies.withLock { $0 += group.encoded.withView(\.data).dropFirst().dropLast(8) }
    }

    func commit() -> LogPlace.Mark? { nil }
    func abort() {}

    private static func group(in bytes: ByteString) throws -> CommitGroup {
        try bytes.withView {
            var reader = ByteReader($0)
            return try CommitGroup(from: &reader)
        }
    }
}
#endif
