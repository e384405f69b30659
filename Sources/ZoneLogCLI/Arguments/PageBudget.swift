import ZoneLog

/// Turns `--page-size` and `--limit` into the size of each page, so that the last token resumes where the listing stops.
struct PageBudget {
    var pageSize: Int
    private var remaining: Int

    init(_ arguments: Arguments) throws {
        pageSize = try arguments.count(.pageSize) ?? Limits.defaultPageRecords
        remaining = try arguments.count(.limit) ?? .max
    }

    var nextSize: Int { min(pageSize, remaining) }

    /// - Returns: Whether the listing may go on.
    mutating func spend(_ count: Int) -> Bool {
        remaining -= count
        return remaining > 0
    }
}
