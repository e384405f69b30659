import Foundation
import ZoneLogBytes

/// The export with one text replaced, and every check worked out again.
func edited(_ export: String, replacing old: String, with new: String) -> String {
    var check: UInt64 = 0
    return export.replacingOccurrences(of: old, with: new).split(separator: "\n").map { line in
        let open = line.components(separatedBy: #","check":"#)[0]
        check = Data(open.utf8).withView { XXH64.hash($0, seed: check) }
        return open + #","check":"\#(check.hexadecimal)"}\#n"#
    }.joined()
}
