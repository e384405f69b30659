import ZoneLogModel

/// As the command line and the web both show history.
extension JSONWriter {
    /// Everything but its events.
    package mutating func headMembers(of commit: Commit) {
        members(of: commit.stamp)
        member("requestID", commit.requestID)
        member("syncToken", commit.token.description)
    }

    package mutating func members(of stamp: Stamp) {
        member("time", stamp.time.wireMilliseconds)
        member("user", stamp.user)
        member("device", stamp.device)
    }
}
