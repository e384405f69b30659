import Foundation

/// A place on Earth, with the optional readings that Core Location gives.
public struct Location: Hashable, Sendable {
    /// Degrees, from -90 to 90.
    public var latitude: Double
    /// Degrees, from -180 to 180.
    public var longitude: Double
    public var altitude: Double?
    public var horizontalAccuracy: Double?
    public var verticalAccuracy: Double?
    public var course: Double?
    public var speed: Double?
    public var timestamp: Date?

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
