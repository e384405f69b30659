import Foundation
import ZoneLog
import ZoneLogBindings

/// Where the operator said that the provider's keys are.
package enum KeySource: Sendable {
    case file(path: String)
    case url(URL)

    func load() async throws -> KeySet {
        do {
            guard let data = try await read() else { throw failure("It has more than 1 MiB.") }
            return try KeySet(parsing: data)
        } catch let error as ZoneLogError {
            throw failure("The key set \(name) cannot be used. \(error.namingItsLine.message)")
        }
    }

    /// The rest of a URL may be secret.
    private var name: String {
        switch self {
        case .file(let path): "in \(Names.quoted(path))"
        case .url(let url): "from \(Names.quoted(url.host() ?? ""))"
        }
    }

    /// Nil if it is too long.
    private func read() async throws -> Data? {
        switch self {
        case .file(let path):
            var status = stat()
            guard stat(path, &status) == 0 else { throw failure("\(String(cString: strerror(errno))).") }
            guard status.st_mode & S_IFMT == S_IFREG else {
                throw failure("It is not a regular file, which can be read again when the keys change.")
            }
            guard status.st_size <= KeySet.maximumBytes else { return nil }
            guard let data = FileManager.default.contents(atPath: path) else {
                throw failure("It could not be read. Check its permissions.")
            }
            return data
        case .url(let url):
            do {
                let reply = try await HTTPClient().send(
                    HTTPClient.Request(
                        "GET", url, headers: ["Accept": "application/json"], replyBytes: KeySet.maximumBytes, seconds: 5
                    ))
                guard reply.status != 200 else { return reply.body }
                let advice = (300..<400).contains(reply.status) ? " No redirect is followed: give the final URL." : ""
                throw failure("Its server answered \(reply.status).\(advice)")
            } catch let reason as HTTPClient.Failure {
                throw failure("It could not be fetched (\(reason)).")
            }
        }
    }

    private func failure(_ message: String) -> ZoneLogError { ZoneLogError(.invalidArguments, message) }
}
