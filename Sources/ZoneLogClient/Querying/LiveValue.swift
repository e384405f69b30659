import Observation

/// The latest answer of a live query, for a SwiftUI view to show. It follows the query for as long as it is kept.
///
/// ```swift
/// @State var messages: LiveValue<QueryResults<Message>>   // LiveValue(zone.observe(Message.self, newest: 50))
/// var body: some View { List(messages.value ?? QueryResults(), id: \.id) { Text($0.text) } }
/// ```
@MainActor @Observable public final class LiveValue<Value: Sendable> {
    /// Nil until the first answer.
    public private(set) var value: Value?
    /// Why it has stopped following, if the query failed.
    public private(set) var error: (any Error)?
    @ObservationIgnored private var task: Task<Void, Never>?

    /// The query runs off the main thread.
    public init(_ query: LiveQuery<Value>) {
        task = Task.detached { [weak self] in
            do { for try await value in query { await self?.show(value, nil) } } catch { await self?.show(nil, error) }
        }
    }

    deinit {
        task?.cancel()
    }

    private func show(_ new: Value?, _ failure: (any Error)?) {
        if let new { value = new } else { error = failure }
    }
}
