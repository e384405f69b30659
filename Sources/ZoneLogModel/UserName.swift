import ZoneLogBytes

/// A user's name as a key. Unlike strings, two are equal only when their bytes are, and they sort by bytes.
package struct UserName: Hashable, Comparable, Sendable {
    package let text: String

    package init(_ text: String) {
        self.text = text
    }

    package static func == (left: UserName, right: UserName) -> Bool { left.text.hasSameBytes(as: right.text) }
    package static func < (left: UserName, right: UserName) -> Bool { left.text.bytesPrecede(right.text) }
    package func hash(into hasher: inout Hasher) { text.hashBytes(into: &hasher) }
}

extension UserName {
    private static var erasedPrefix: String { "_erased-" }

    /// A name that is nobody's, to stand where an erased user's did.
    package static func erased(_ random: UInt64) -> String { erasedPrefix + random.hexadecimal }

    package static func isErased(_ name: String) -> Bool {
        name.utf8.count == erasedPrefix.utf8.count + 16 && name.utf8.starts(with: erasedPrefix.utf8)
    }
}
