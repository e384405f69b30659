import ZoneLogBytes
@_exported import ZoneLogFiles

func translating<Output>(_ work: () throws -> Output) throws -> Output {
    try Result(catching: work).mapError(ZoneLogError.translating).get()
}

/// Runs work that blocks where it holds up none of the host's tasks.
package func offThePool<Output: Sendable>(_ work: @escaping @Sendable () throws -> Output) async throws -> Output {
    do { return try await Lanes.blocking(work) } catch { throw ZoneLogError.translating(error) }
}
