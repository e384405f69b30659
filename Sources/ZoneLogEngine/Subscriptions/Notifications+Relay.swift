import ZoneLogState

/// How far a relay has got.
package final class RelayProgress: Sendable {
    fileprivate let place: Locked<NotificationScan.Place?> = Locked(nil)
    /// For each user who is catching up, the last commit that has been left to them.
    fileprivate let backlogs: Locked<[UserName: Int]> = Locked([:])

    package init() {}

    /// A place up to which all of the user's notifications have been passed on. Nil while they are catching up.
    package func settled(for user: UserName) -> ChangeToken? {
        let token = place.withLock { $0?.token }
        return backlogs.withLock { $0[user] == nil } ? token : nil
    }
}

extension Notifications {
    /// Passes every user's notifications on until it fails or is cancelled. Each user's keep their order, but a user whose
    /// subscriptions are much work catches up in a task of their own, and so makes nobody else's late.
    package func relay(
        noting progress: RelayProgress = RelayProgress(), to receive: @escaping @Sendable ([ChangeNotification]) -> Void
    ) async throws {
        let backlogs = progress.backlogs
        try await withThrowingDiscardingTaskGroup { group in
            var place = NotificationScan.Place(startToken)
            while true {
                let wakeUp = engine.watchers.subscribe(to: [Watchers.everything])
                defer { wakeUp.cancel() }
                var scan = NotificationScan(from: place, for: nil)
                scan.laggards = backlogs.withLock { Set($0.keys) }
                receive(try await engine.run(&scan))
                for (user, start) in scan.postponed
                where backlogs.withLock({ $0.updateValue(scan.place.position, forKey: user) }) == nil {
                    group.addTask(executorPreference: engine.lanes["catching up"]) {
                        try await catchUp(user, from: start, backlogs: backlogs, receive: receive)
                    }
                }
                progress.place.withLock { $0 = scan.place }
                if scan.place == place { await wakeUp.alarm.wait() }
                place = scan.place
            }
        }
    }

    private func catchUp(
        _ user: UserName, from start: NotificationScan.Place, backlogs: Locked<[UserName: Int]>,
        receive: ([ChangeNotification]) -> Void
    ) async throws {
        var place = start
        while true {
            var scan = NotificationScan(from: place, for: Author(user: user.text, device: nil))
            scan.end = backlogs.withLock { $0[user] } ?? 0
            receive(try await engine.run(&scan))
            let isDone = backlogs.withLock {
                scan.place == place && $0[user] == scan.end && $0.removeValue(forKey: user) != nil
            }
            if isDone { return }
            place = scan.place
            await Task.yield()
        }
    }
}
