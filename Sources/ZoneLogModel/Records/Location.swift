import Foundation

/// A place on Earth, with the optional readings that Core Location gives.
public struct Location: Hashable, Sendable, Codable {
    /// Degrees, from -90 to 90.
    public var latitude: Double
    /// Degrees, from -180 to 180.
    public var longitude: Double
    /// Metres above sea level. Like the other readings, it must be finite, and queries ignore it.
    public var altitude: Double?
    /// The radius of uncertainty around the place, in metres.
    public var horizontalAccuracy: Double?
    /// The uncertainty of `altitude`, in metres.
    public var verticalAccuracy: Double?
    /// The direction of travel, in degrees clockwise from true north.
    public var course: Double?
    /// Metres a second.
    public var speed: Double?
    /// When the place was measured. It has the range of `Value.date`.
    public var timestamp: Date?

    /// A place with no readings. The ranges are checked when it is saved or used in a query.
    public init(latitude: Double, longitude: Double) {
        self.latitude = latitude
        self.longitude = longitude
    }

    /// The optional numbers, with their names. The stored format depends on this order.
    package static var readings: [(name: String, path: WritableKeyPath<Location, Double?>)] {
        [
            ("altitude", \.altitude), ("horizontalAccuracy", \.horizontalAccuracy),
            ("verticalAccuracy", \.verticalAccuracy), ("course", \.course), ("speed", \.speed),
        ]
    }

    /// The mean radius of the Earth, in metres.
    package static var earthRadius: Double { 6_371_008.8 }

    /// Metres along a great circle, as queries measure them.
    public func distance(to other: Location) -> Double {
        distance(toLatitude: other.latitude, longitude: other.longitude)
    }

    package func distance(toLatitude otherLatitude: Double, longitude otherLongitude: Double) -> Double {
        let radians = Double.pi / 180
        let (north, east) = (
            sin((otherLatitude - latitude) * radians / 2), sin((otherLongitude - longitude) * radians / 2)
        )
        let haversine = north * north + cos(latitude * radians) * cos(otherLatitude * radians) * east * east
        return 2 * Self.earthRadius * asin(min(1, haversine.squareRoot()))
    }

    var flaw: String? {
        guard (-90...90).contains(latitude), (-180...180).contains(longitude) else {
            return "is at (\(latitude), \(longitude)). Latitude runs from -90 to 90, and longitude from -180 to 180."
        }
        if let reading = Self.readings.first(where: { self[keyPath: $0.path]?.isFinite == false }) {
            return "is a location whose \(reading.name) is not finite."
        }
        return timestamp?.isStorable == false ? "is a location timed outside the years 1 to 9999." : nil
    }
}
