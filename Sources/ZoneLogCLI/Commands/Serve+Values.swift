import Foundation
import ZoneLog

/// The kinds of value that only the options of `serve` take.
extension Arguments {
    func url(_ text: String, for option: Option) throws -> URL {
        guard let url = URL(string: text), url.scheme == "http" || url.scheme == "https", url.host() != nil,
            url.port ?? 0 <= 65_535
        else {
            // It may hold a secret, so it is not repeated.
            throw error("\(option.name) takes a URL that starts with https:// or http://.")
        }
        return url
    }

    /// There is no unit `m`: whoever meant months by it would lose their history.
    func duration(_ option: Option) throws -> Duration? {
        try value(of: option, wanting: "a whole number and s, min, h or d, such as 90d, from 1s to 36500d") { text in
            let digits = text.prefix { $0.isASCII && $0.isNumber }
            guard let unit = ["s": 1, "min": 60, "h": 3_600, "d": 86_400][String(text[digits.endIndex...])],
                let count = Int(digits), (1...36_500 * 86_400 / unit).contains(count)
            else { return nil }
            return .seconds(count * unit)
        }
    }
}
