import ZoneLog

extension Command {
    static let version: Command = Command(
        name: "--version", operands: [],
        summary: "Print ZoneLog's version, the newest storage format that it opens, and LMDB's version",
        details: "A store opens only with the major version of LMDB that wrote it.",
        options: [.json],
        examples: ["zonelog --version"]
    ) { arguments, output in
        let (number, format, lmdb) = (ZoneLogBuild.version, ZoneLogBuild.storageFormat, ZoneLogBuild.lmdbVersion)
        try output.report(
            "zonelog \(number) (storage format \(format), LMDB \(lmdb))",
            Fact("version", number), Fact("storageFormat", format), Fact("lmdbVersion", lmdb))
    }
}
