import Foundation
import ZoneLogEngine

extension Store {
    /// Writes the log as it stands now, as JSON Lines that `replay` reads. It blocks, but holds one group of commits at a time,
    /// and no transaction while `write` runs.
    /// - Throws: `serviceUnavailable` if a zone is compacted or purged meanwhile, or an asset erased.
    public func export(_ options: ExportOptions = ExportOptions(), to write: (Data) throws -> Void) throws {
        _ = try exportReportingRounding(options, to: write)
    }

    /// - Returns: How `until` was rounded, if it is a sequence number at which no commit ends.
    package func exportReportingRounding(_ options: ExportOptions, to write: (Data) throws -> Void) throws -> Rounding?
    {
        var source = try exportSource(options)
        let redaction = options.redacts ? Redaction() : nil
        try withoutActuallyEscaping(write) { write in
            var lines = ExportLineWriter(write: write)
            try lines.line(ExportLineWriter.format) { json in
                json.member("version", ExportLineWriter.version)
                json.member("redacted", options.redacts)
                json.member("marksGroups", true)
            }
            var assets = AssetExport(store: self, redacts: options.redacts)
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
        return source.rounding
    }
}
