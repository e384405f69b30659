import ZoneLogStorage

/// How each key of `applied` starts. Several readers share that table, and no two cases can have one number.
enum AppliedKey: UInt8 {
    case lastGroup = 0
    case bookmark = 1
    case userErasure = 2
    case erasureSteps = 3
    case mark = 4

    var bytes: ByteString { [rawValue] }
}
