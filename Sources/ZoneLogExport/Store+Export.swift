import Foundation
import ZoneLogEngine

extension Store {
    /// Writes the log as it stands now, as JSON Lines that `replay` reads. It blocks, but holds one group of commits at a time,
    /// and no transaction while `write` runs.
    /// - Throws: `serviceUnavailable` if a zone is compacted or purged meanwhile, or an asset or a user erased.
    public func export(_ options: ExportOptions = ExportOptions(), to write: (Data) throws -> Void) throws {
        _ = try exportReportingRounding(options, to: write)
    }

    /// - Returns: How `until` was rounded, if it is a sequence number at which no commit ends.
    package func exportReportingRounding(_ options: ExportOptions, to write: (Data) throws -> Void) throws -> Rounding?
    {
        var source = try exportSource(options)

        try withoutActuallyEscaping(write) { write in
            var lines = ExportLineWriter(write: write)
            try lines.line(ExportLineWriter.format) { json in
                json.member("version", ExportLineWriter.version)
                json.member("redacted", options.redacts)
                json.member("marksGroups", true)
            }
            try writeCommits(of: &source, to: &lines, redaction: options.redacts ? Redaction() : nil)
        }
        return source.rounding
    }

    /// Writes all that is kept of one user, as JSON Lines: their zones with their history and assets, what they wrote in others'
    /// zones and in the public database, their places in shares, their subscriptions, and when they got each credential.
    ///
    /// It is for the user to read, and `replay` does not take it. It blocks, and reads the whole store as `export` does.
    /// - Throws: `unknownItem` if the store keeps nothing of them.
    public func exportUser(_ name: String, to write: (Data) throws -> Void) throws {
        let account = try users().first { $0.name.hasSameBytes(as: name) }
        guard try account != nil || hasCommits(of: name) else {
            throw ZoneLogError(.unknownItem, "The store has no user \(Names.quoted(name)). Check the name.")
        }
        var source = try exportSource(ExportOptions(), of: name)
        try withoutActuallyEscaping(write) { write in
            var lines = ExportLineWriter(write: write)
            try lines.line("zonelog-user") { json in
                json.member("version", ExportLineWriter.version)
                json.member("user", name)
                json.member("bytesHeld", account?.bytesHeld ?? 0)
                json.member("bytesOfHistory", account?.bytesOfHistory ?? 0)
            }
            for credential in try credentials() where credential.user?.hasSameBytes(as: name) == true {
                try lines.line("credential") { json in
                    json.member("type", credential.kind.rawValue)
                    json.member("time", credential.created.description)
                    json.member("expiry", credential.expiry?.description)
                    json.member("roles", credential.roles.sorted().joined(separator: ","))
                }
            }
            try writeCommits(of: &source, to: &lines, redaction: nil)
        }
    }

    /// Someone who was only invited has no account.
    private func hasCommits(of user: String) throws -> Bool {
        var source = try exportSource(ExportOptions(), of: user)
        while let groups = try nextGroups(from: &source) { if !groups.isEmpty { return true } }
        return false
    }

    private func writeCommits(of source: inout ExportSource, to lines: inout ExportLineWriter, redaction: Redaction?)
        throws
    {
        var assets = AssetExport(store: self, redacts: redaction != nil)
        while let groups = try nextGroups(from: &source) {
            for group in groups {
                for (index, var exported) in group.enumerated() {
                    try assets.writeAssets(of: exported.commit, to: &lines)
                    try redaction?.redact(&exported.commit, assets: assets.exported)
                    try exported.write(to: &lines, continues: index + 1 < group.count)
                }
            }
        }
        try lines.line("end")
        try lines.flush()
    }
}
