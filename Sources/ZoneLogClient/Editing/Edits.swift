import ZoneLogModel

extension ReplicaZone {
    /// The edits of one transaction. Several to one record add up. If one is at fault, the transaction throws and stores none.
    public struct Edits: Sendable {
        private struct Item {
            /// Nil for a deletion.
            var record: Record?
            var operations: [FieldOperation] = []
        }

        private let zone: ReplicaZone
        private var order: [Record.ID] = []
        private var items: [Record.ID: Item] = [:]
        private var failure: (any Error)?

        init(in zone: ReplicaZone) {
            self.zone = zone
        }

        /// As `ReplicaZone.save`.
        public mutating func save(_ record: Record) {
            change(record.id) { earlier in
                guard var item = earlier else { return Item(record: record) }
                guard item.record != nil else { throw Self.clash(record.id, "is deleted and then saved") }
                guard item.record?.type == record.type else { throw ZoneLogError.retyped(record) }
                item.record?.applyEdits(of: record)
                item.operations.removeAll { record.changedKeys.contains($0.key) }
                return item
            }
        }

        /// As `ReplicaZone.save`.
        public mutating func save(_ model: some RecordModel) {
            do { save(try model.record(updating: zone.recordIfPresent(for: model.id))) } catch {
                failure = failure ?? error
            }
        }

        /// As `ReplicaZone.update`. A field cannot have both `add` and `remove` in one transaction.
        public mutating func update(_ id: Record.ID, _ operations: FieldOperation...) {
            update(id, operations)
        }

        /// Short for `update(id, .increment(key, by: amount))`.
        public mutating func increment(_ key: String, of id: Record.ID, by amount: Int = 1) {
            update(id, .increment(key, by: amount))
        }

        /// As `ReplicaZone.delete`.
        public mutating func delete(_ id: Record.ID) {
            change(id) { _ in Item() }
        }

        mutating func update(_ id: Record.ID, _ operations: [FieldOperation]) {
            change(id) { [zone] earlier in
                var item = try earlier ?? Item(record: zone.record(for: id))
                guard var record = item.record else { throw Self.clash(id, "is deleted and then changed") }
                for operation in operations {
                    try EncodedFields.check(operation.operand, for: operation.key, of: id)
                    let result = try operation.result(on: record[operation.key], isDeclaredDouble: false, of: id)
                    // A record without a tag is saved with every field that it holds.
                    if record.changedKeys.contains(operation.key)
                        || (record.changeTag == nil && record[operation.key] != nil)
                    {
                        record[operation.key] = result
                    } else if !item.operations.add(operation) {
                        throw Self.clash(id, "has changes to \(operation.key) that do not add up to one")
                    }
                }
                item.record = record
                return item
            }
        }

        func finish() throws -> (saves: [Record], operations: [Record.ID: [FieldOperation]], deletions: [Record.ID]) {
            if let failure { throw failure }
            return (
                order.compactMap { items[$0]?.record }, items.mapValues(\.operations),
                order.filter { items[$0]?.record == nil }
            )
        }

        private mutating func change(_ id: Record.ID, _ change: (Item?) throws -> Item) {
            let id = Record.ID(id.name)
            do { if items.updateValue(try change(items[id]), forKey: id) == nil { order.append(id) } } catch {
                failure = failure ?? error
            }
        }

        private static func clash(_ id: Record.ID, _ finding: String) -> ZoneLogError {
            ZoneLogError(
                .invalidArguments, "The record \(id) \(finding), which one commit cannot do. Use two.", recordID: id)
        }
    }
}
