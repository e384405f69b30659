import ZoneLog

/// Prints records of one type, with a column for each field. A field first met on a later page brings a new heading.
struct RecordTable {
    private var keys: [String]
    private let addsKeys: Bool
    private let showsZones: Bool
    private var columns: Columns = Columns()
    private var headedCount: Int?

    /// - Parameter keys: The columns; every field if nil.
    init(keys: [String]?, showsZones: Bool) {
        self.keys = keys ?? []
        addsKeys = keys == nil
        self.showsZones = showsZones
    }

    mutating func print(_ page: QueryPage, to output: Output) throws {
        guard !page.records.isEmpty else { return }
        let fields = page.records.map(\.fields)
        if addsKeys { keys += Set(fields.flatMap(\.keys)).subtracting(keys).sorted() }
        var rows = page.records.indices.map { index -> [Columns.Cell] in
            let zone = showsZones ? [Columns.Cell(Names.escaped(page.zoneIDs[index].name))] : []
            let name = Columns.Cell(Names.escaped(page.records[index].id.name), .bold)
            return zone + [name] + keys.map { Columns.Cell(fields[index][$0]?.description ?? "") }
        }
        if headedCount != keys.count {
            rows.insert(
                ((showsZones ? ["(zone)"] : []) + ["(name)"] + keys).map { .init(Names.escaped($0), .dim) }, at: 0)
        }
        headedCount = keys.count
        try columns.print(rows, to: output)
    }
}
