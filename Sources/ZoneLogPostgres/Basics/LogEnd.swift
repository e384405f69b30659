import ZoneLogBytes
import ZoneLogCommit

/// Where a row of the log ends.
struct LogEnd: Equatable, Sendable {
    let group: Int
    /// Of the row's bytes, starting from the hash of the row before. So it stands for the whole history.
    let hash: UInt64

    func followed(by groups: ByteView, endingAt group: Int) -> LogEnd {
        LogEnd(group: group, hash: XXH64.hash(groups, seed: hash))
    }

    func mark(in cluster: UInt64) -> LogPlace.Mark { LogPlace.Mark(cluster: cluster, hash: hash) }
}

extension LogPlace {
    var end: LogEnd { LogEnd(group: group, hash: mark?.hash ?? 0) }
}
