import CLMDB
import Foundation

/// Why storage could not do something, in words for whoever runs the process.
package struct StorageError: Error {
    package enum Kind: Sendable {
        case missing
        /// The directory holds something else, or a format this code does not know.
        case incompatible
        case damaged
        /// The map or the disk has no room. Nothing was written.
        case full
        case busy
        case closed
        case denied
        /// The system refused a read, write or sync.
        case failed
    }

    package let kind: Kind
    package let message: String
    /// LMDB's or the system's code, or 0 where the error is our own finding.
    let code: Int32
    /// Set where a store was refused for having this format.
    package var format: Int?

    package init(_ kind: Kind, _ message: String, code: Int32 = 0) {
        self.kind = kind
        self.message = message
        self.code = code
    }

    init(code: Int32, while action: String) {
        let (kind, advice) = Self.diagnosis(of: code)
        let cause = String(cString: mdb_strerror(code))
        self.init(kind, "Could not \(action) (\(cause)).\(advice.isEmpty ? "" : " ")\(advice)", code: code)
    }

    private static func diagnosis(of code: Int32) -> (Kind, advice: String) {
        switch code {
        case MDB_MAP_FULL:
            (.full, "The store has reached its maximumSize. Reopen it with a larger one.")
        case MDB_MAP_RESIZED:
            (.full, "Another process grew the store past this one's maximumSize. Reopen it with a larger one.")
        case MDB_TXN_FULL:
            (.full, "The change is too large for one transaction. Split it.")
        case ENOSPC, EDQUOT, EFBIG, MDB_SHORT_WRITE:
            (.full, "Nothing was written. Free some disk space and try again.")
        case ENOMEM:
            (.failed, "The process may be short of address space: try a smaller maximumSize.")
        case MDB_READERS_FULL:
            (.busy, "Too many reads are running at once. Try again.")
        case EAGAIN:
            (.busy, "Processes that share a store must share a PID namespace.")
        case EACCES, EPERM, EROFS:
            (.denied, "Even reading needs write access to the directory, so run as the store's owner.")
        case MDB_INVALID, MDB_CORRUPTED, MDB_PAGE_NOTFOUND, MDB_CURSOR_FULL, MDB_INCOMPATIBLE, MDB_BAD_TXN,
            MDB_BAD_DBI, MDB_PROBLEM:
            (.damaged, "The data file is damaged. Restore it from a backup.")
        case MDB_VERSION_MISMATCH:
            (.incompatible, "The store was written by an incompatible version of LMDB.")
        case MDB_ENV_ENCRYPTION:
            (.incompatible, "The data file is marked as encrypted, so it is another program's, or damaged.")
        case MDB_PANIC:
            (.failed, "An earlier write failed. Check the disk, then close and reopen the store.")
        default:
            (.failed, "")
        }
    }
}

/// Checks the result of an LMDB call.
func check(_ code: Int32, _ action: @autoclosure () -> String) throws(StorageError) {
    if code != MDB_SUCCESS { throw StorageError(code: code, while: action()) }
}

/// Checks the result of a system call that reports through `errno`.
@discardableResult
func checkSystem(_ result: Int32, _ action: @autoclosure () -> String) throws(StorageError) -> Int32 {
    guard result < 0 else { return result }
    let code = errno
    throw StorageError(code: code, while: action())
}
