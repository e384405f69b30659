/// One subcommand: what it takes, how its help reads, and what it does.
struct Command: Sendable {
    let name: String
    /// As the help shows them. `[NAME]` is optional, and `NAME…` repeats.
    let operands: [String]
    let summary: String
    var details: String = ""
    let options: [Option]
    let examples: [String]
    let run: @Sendable (Arguments, Output) async throws -> Void

    var allOptions: [Option] { options + Option.cluster }
}
