/// Where a batch's new records go in order of `creationDate`. Without it, they would all have their commit's time.
///
/// A transport only has to carry it.
public struct CreationOrder: Sendable, Codable {
    package struct Place: Sendable, Codable {
        /// About as many microseconds.
        package let steps: Int
        /// A record that its author made later, and that reached the server first. Nil for the commit itself.
        package let before: Record.ID?

        /// It is all that a writer can move a date by.
        package static var maximumSteps: Int { 10_000 }

        package init(steps: Int, before: Record.ID? = nil) {
            (self.steps, self.before) = (steps, before)
        }

        package var boundedSteps: Int { min(max(0, steps), Self.maximumSteps) }
    }

    package var places: [Record.ID: Place] = [:]

    /// Leaves every record at its commit's time.
    public init() {}
}

extension Instant {
    /// Moves by microseconds, but passes over whole milliseconds. A query takes one of those for all the times around it, so
    /// paging by date would skip its neighbours.
    package func moved(bySteps steps: Int) -> Instant {
        // A replica moves whatever time a server has sent it.
        guard (1..<1 << 62).contains(microseconds) else { return self }
        let step = microseconds - microseconds / 1_000 + Int64(steps)
        return Instant(microseconds: step + (step - 1) / 999)
    }
}
