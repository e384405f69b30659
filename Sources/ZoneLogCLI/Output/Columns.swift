/// Aligns rows that arrive a page at a time. A column only ever widens.
struct Columns {
    struct Cell {
        let text: String
        let style: Output.Style?

        init(_ text: String, _ style: Output.Style? = nil) {
            self.text = text
            self.style = style
        }
    }

    private var widths: [Int] = []

    /// A longer cell pushes the rest of its own row along, and no other.
    private static var maximumWidth: Int { 48 }

    mutating func print(_ rows: [[Cell]], indent: Int = 0, to output: Output) throws {
        for row in rows {
            widths += Array(repeating: 0, count: max(0, row.count - widths.count))
            for (index, cell) in row.enumerated().dropLast() {
                widths[index] = max(widths[index], min(cell.text.displayWidth, Self.maximumWidth))
            }
        }
        for row in rows {
            let last = row.lastIndex { !$0.text.isEmpty } ?? 0
            let cells = row.prefix(last + 1).enumerated().map { index, cell in
                output.styled(index == last ? cell.text : cell.text.padded(to: widths[index]), cell.style)
            }
            try output.line(String(repeating: " ", count: indent) + cells.joined(separator: "  "))
        }
    }
}

extension Output {
    /// Rows that are all at hand, aligned.
    func table(_ rows: [[Columns.Cell]], indent: Int = 0) throws {
        var columns = Columns()
        try columns.print(rows, indent: indent, to: self)
    }
}

extension String {
    /// The columns that a terminal gives it, where emoji and East Asian characters take two.
    var displayWidth: Int {
        if utf8.allSatisfy({ $0 < 0x80 }) { return utf8.count }
        return reduce(0) { width, character in
            let first = character.unicodeScalars.first
            switch first?.value ?? 0 {
            case 0x1100...0x115F, 0x2E80...0xA4CF, 0xAC00...0xD7A3, 0xF900...0xFAFF, 0xFF00...0xFF60, 0x20000...0x3FFFD:
                return width + 2
            default:
                return width + (first?.properties.isEmojiPresentation == true ? 2 : 1)
            }
        }
    }

    func padded(to width: Int) -> String {
        self + String(repeating: " ", count: max(0, width - displayWidth))
    }
}
