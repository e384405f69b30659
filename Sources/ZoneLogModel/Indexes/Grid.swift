import Foundation
import ZoneLogBytes

/// Bands of latitude about a kilometre wide, within which places are in order of longitude.
package enum Grid {
    package static func band(_ latitude: Double) -> Int {
        Int(((min(90, max(-90, latitude)) + 90) * 100).rounded(.down))
    }

    package static func key(band: Int, longitude: Double) -> ByteString {
        var key = ByteString()
        key.fixed(UInt16(truncatingIfNeeded: band).byteSwapped)
        key.fixed(UInt32((min(180, max(-180, longitude)) + 180) * 10_000_000).byteSwapped)
        return key
    }

    /// The bands and longitudes that a circle can touch. One that crosses the date line has two spans.
    package static func cover(_ centre: Location, metres: Double) -> (
        bands: ClosedRange<Int>, spans: [ClosedRange<Double>]
    ) {
        let radians = Double.pi / 180
        let reach = min(180, metres / Location.earthRadius / radians * 1.000_001 + 1e-6)
        let bands = band(centre.latitude - reach)...band(centre.latitude + reach)
        guard abs(centre.latitude) + reach < 90 else { return (bands, [-180...180]) }
        let width = asin(min(1, sin(reach * radians) / cos(centre.latitude * radians))) / radians + 1e-6
        let (west, east) = (centre.longitude - width, centre.longitude + width)
        return (
            bands,
            west <= -180
                ? [-180...east, west + 360...180] : east >= 180 ? [-180...east - 360, west...180] : [west...east]
        )
    }
}
