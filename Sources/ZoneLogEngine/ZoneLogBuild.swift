import ZoneLogState
import ZoneLogStorage

/// What this program is made of, as `zonelog --version` prints it.
public enum ZoneLogBuild {
    /// ZoneLog's own version, as major, minor and patch numbers.
    public static let version: String = "0.2.0"

    /// The newest storage format that it opens, which is the one that it writes.
    public static var storageFormat: Int { StoreState.format }

    /// The version of the LMDB library that this process has loaded, such as 0.9.24.
    public static var lmdbVersion: String { LMDBFormat.libraryVersion.map { String($0) }.joined(separator: ".") }
}
