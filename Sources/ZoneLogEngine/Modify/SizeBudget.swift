/// Counts the bytes of one modify against the limits.
struct SizeBudget {
    let limits: Limits
    private(set) var spent: Int = 0

    init(limits: Limits) {
        self.limits = limits
    }

    mutating func spend(_ bytes: Int, on id: @autoclosure () -> Record.ID) throws {
        spent += bytes
        guard bytes <= limits.recordBytes else {
            throw ZoneLogError.overLimit(
                "recordBytes", of: limits.recordBytes, "The record \(id()) has \(bytes) bytes", "Split it.",
                recordID: id())
        }
        guard spent <= limits.modifyBytes else {
            throw ZoneLogError.overLimit(
                "modifyBytes", of: limits.modifyBytes, "The modify has at least \(spent) bytes", "Split it.")
        }
    }
}
