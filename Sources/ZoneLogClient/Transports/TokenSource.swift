import ZoneLogBytes
import ZoneLogModel

/// A transport's token, and the app's way to get another. Requests that need a new one share a single call of that.
final class TokenSource: Sendable {
    private let provider: (@Sendable () async throws -> String)?
    private let latest: Locked<Task<String, any Error>?>

    init(fixed token: String) {
        (provider, latest) = (nil, Locked(Task { token }))
    }

    init(asking provider: @escaping @Sendable () async throws -> String) {
        (self.provider, latest) = (provider, Locked(nil))
    }

    /// A request whose token is refused is made once more, with a new one.
    func withToken<Output>(_ request: (String) async throws -> Output) async throws -> Output {
        do { return try await once(request) } catch let error as ZoneLogError
            where error.isAboutCredential && provider != nil
        {
            return try await once(request)
        }
    }

    private func once<Output>(_ request: (String) async throws -> Output) async throws -> Output {
        let asking = latest.withLock { [provider] latest in
            let task = latest ?? Task { try await provider?() ?? "" }
            latest = task
            return task
        }
        func forget() {
            if provider != nil { latest.withLock { if $0 == asking { $0 = nil } } }
        }
        let token: String
        do { token = try await Self.value(of: asking) } catch  where !Task.isCancelled {
            forget()
            throw ZoneLogError(.networkFailure, "The token provider gave no token (\(error)).")
        }
        do {
            guard token.utf8.count <= 16_384, token.utf8.allSatisfy({ (0x21..<0x7F).contains($0) }) else {
                throw ZoneLogError(
                    .authenticationFailed,
                    "The token is too long, or has a space or a character that is not ASCII. Pass it as it was issued.")
            }
            return try await request(token)
        } catch let error as ZoneLogError where error.isAboutCredential {
            forget()
            throw error
        }
    }

    /// The provider may be waiting for the user to sign in, and that must not keep a cancelled sync alive.
    private static func value(of task: Task<String, any Error>) async throws -> String {
        let alarm = Alarm()
        Task {
            _ = await task.result
            alarm.ring()
        }
        await alarm.wait()
        try Task.checkCancellation()
        return try await task.value
    }
}
