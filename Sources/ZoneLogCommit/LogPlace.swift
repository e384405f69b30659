/// How far a copy of a store has got.
package struct LogPlace: Equatable, Sendable {
    /// What a node's copy keeps of its cluster's log.
    package struct Mark: Equatable, Sendable {
        package let cluster: UInt64
        /// Of the whole log so far, which tells two histories apart.
        package let hash: UInt64

        package init(cluster: UInt64, hash: UInt64) {
            (self.cluster, self.hash) = (cluster, hash)
        }
    }

    /// The number of its last group, or 0.
    package let group: Int
    /// Nil for an ordinary store.
    package let mark: Mark?

    package init(group: Int, mark: Mark?) {
        (self.group, self.mark) = (group, mark)
    }
}
