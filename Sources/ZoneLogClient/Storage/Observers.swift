import ZoneLogBytes
import ZoneLogModel

/// Gathers changes for one reader until it takes them.
final class Observer: Sendable {
    private struct State {
        /// The first update comes at once.
        var pending: Touched? = Touched()
        /// For a live query whose answer is current, whether a write could change that.
        var isAffected: (@Sendable (Effects) -> Bool)?
        var hasEnded: Bool = false
        var alarm: Alarm = Alarm()
    }

    let isLiveQuery: Bool
    private let state: Locked<State> = Locked(State())

    fileprivate init(isLiveQuery: Bool) {
        self.isLiveQuery = isLiveQuery
    }

    /// Nil once the task is cancelled or the replica closed. A live query is told only that there is something.
    func next() async -> Touched? {
        while !Task.isCancelled {
            let alarm = Alarm()
            let hasEnded = state.withLock { state in
                state.alarm = alarm
                return state.hasEnded
            }
            if case let pending = take(), pending != nil || hasEnded { return pending }
            await alarm.wait()
        }
        return nil
    }

    func take() -> Touched? {
        state.withLock { state in
            if state.pending != nil { state.isAffected = nil }
            return state.pending.take()
        }
    }

    /// Until the next update is taken.
    func ignoreWrites(unless isAffected: @escaping @Sendable (Effects) -> Bool) {
        state.withLock { $0.isAffected = isAffected }
    }

    fileprivate func note(_ touched: Touched, effects: Effects?) {
        let alarm: Alarm? = state.withLock { state in
            if isLiveQuery {
                guard state.pending == nil, !touched.changes.isEmpty || !touched.removedZones.isEmpty,
                    effects.flatMap({ state.isAffected?($0) }) != false
                else { return nil }
            }
            var pending = state.pending.take() ?? Touched()
            if !isLiveQuery { pending.append(touched) }
            state.pending = pending
            return state.alarm
        }
        alarm?.ring()
    }

    fileprivate func end() {
        state.withLock { state in
            state.hasEnded = true
            return state.alarm
        }.ring()
    }
}

/// The records of one zone that are stored or removed while it lives. A fetch beside the live feed must leave those alone.
final class ChangeNotes: Sendable {
    fileprivate let zone: Int
    private let state: Locked<Set<Record.ID>> = Locked([])

    fileprivate init(of zone: ZoneRow) {
        self.zone = zone.number
    }

    var ids: Set<Record.ID> { state.withLock { $0 } }

    func add(_ id: Record.ID) {
        state.withLock { _ = $0.insert(id) }
    }
}

/// Whoever wants to hear of writes, for as long as they keep what they were given.
final class Observers: Sendable {
    private struct Held<Object: AnyObject> {
        weak var object: Object?
    }

    private let observers: Locked<[Held<Observer>]> = Locked([])
    private let notes: Locked<[Held<ChangeNotes>]> = Locked([])
    private let hasEnded: Locked<Bool> = Locked(false)

    var haveLiveQueries: Bool { all.contains(where: \.isLiveQuery) }
    private var all: [Observer] { observers.withLock { $0.compactMap(\.object) } }

    func add(isLiveQuery: Bool = false) -> Observer {
        let observer = Observer(isLiveQuery: isLiveQuery)
        observers.withLock { $0 = $0.filter { $0.object != nil } + [Held(object: observer)] }
        if hasEnded.withLock({ $0 }) { observer.end() }
        return observer
    }

    func startNotingChanges(in zone: ZoneRow) -> ChangeNotes {
        let new = ChangeNotes(of: zone)
        notes.withLock { $0 = $0.filter { $0.object != nil } + [Held(object: new)] }
        return new
    }

    func noteChange(to id: Record.ID, in zone: ZoneRow) {
        notes.withLock { for held in $0 where held.object?.zone == zone.number { held.object?.add(id) } }
    }

    func stop(_ ended: ChangeNotes) {
        notes.withLock { $0.removeAll { $0.object === ended } }
    }

    func note(_ touched: Touched = Touched(), effects: Effects? = nil) {
        for observer in all { observer.note(touched, effects: effects) }
    }

    func end() {
        hasEnded.withLock { $0 = true }
        for observer in all { observer.end() }
    }
}
