import ZoneLogModel

extension JSONObject {
    /// The `creationOrder` of a `records/modify`.
    package func creationOrder(limit: Int) throws -> CreationOrder {
        var order = CreationOrder()
        guard has("creationOrder") else { return order }
        let places = try objects("creationOrder")
        guard places.count <= limit else {
            throw error(at: "creationOrder", "has more entries than there are operations.")
        }
        for place in places {
            order.places[try place.recordID()] = try CreationOrder.Place(
                steps: Int(clamping: place.required("steps").integer()),
                before: place.string("before").map { Record.ID($0) })
        }
        return order
    }
}

extension JSONWriter {
    package mutating func member(_ order: CreationOrder) {
        guard !order.places.isEmpty else { return }
        objects("creationOrder", order.places) { json, entry in
            json.member("recordName", entry.key.name)
            json.member("steps", entry.value.steps)
            json.member("before", entry.value.before?.name)
        }
    }
}
