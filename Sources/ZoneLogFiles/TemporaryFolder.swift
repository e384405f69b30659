import Foundation
import ZoneLogModel

/// An empty folder that only this user can read. It is removed, with all in it, once nothing refers to this.
package final class TemporaryFolder: Sendable {
    package let url: URL

    package init(in parent: URL = .temporaryDirectory) throws {
        url = parent.appending(path: ".zonelog-" + UUID().uuidString)
        guard mkdir(url.path, 0o700) == 0 else {
            throw ZoneLogError(
                .storageFailure, "Could not write in \(parent.path) (\(String(cString: strerror(errno)))).")
        }
    }

    deinit {
        try? FileManager.default.removeItem(at: url)
    }
}
