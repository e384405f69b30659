/// Why a property and its field do not fit.
struct ModelMismatch: Error, CustomStringConvertible {
    let description: String

    static var notFlat: ModelMismatch {
        ModelMismatch(description: "A model has to keep its properties by key, in one container.")
    }
}

/// Gathers a model's properties as values.
final class ModelEncoder: Encoder {
    private struct Keyed<Key: CodingKey>: KeyedEncodingContainerProtocol {
        let encoder: ModelEncoder
        var codingPath: [any CodingKey] { [] }

        func encodeNil(forKey key: Key) {}

        func encode<Property: Encodable>(_ property: Property, forKey key: Key) throws {
            do {
                encoder.values[key.stringValue] = try Value(field: property)
            } catch {
                throw ModelMismatch(description: "Its \(key.stringValue) cannot be stored: \(error)")
            }
        }

        func nestedContainer<Nested: CodingKey>(keyedBy type: Nested.Type, forKey key: Key) -> KeyedEncodingContainer<
            Nested
        > {
            encoder.refusing().container(keyedBy: type)
        }

        func nestedUnkeyedContainer(forKey key: Key) -> any UnkeyedEncodingContainer { encoder.unkeyedContainer() }
        func superEncoder() -> any Encoder { encoder }
        func superEncoder(forKey key: Key) -> any Encoder { encoder.refusing() }
    }

    /// Takes whatever a record has no place for, as these calls cannot throw.
    private struct Sink: UnkeyedEncodingContainer, SingleValueEncodingContainer {
        var codingPath: [any CodingKey] { [] }
        var count: Int { 0 }

        func encodeNil() {}
        func encode<Property: Encodable>(_ property: Property) {}
        func nestedContainer<Nested: CodingKey>(keyedBy type: Nested.Type) -> KeyedEncodingContainer<Nested> {
            ModelEncoder().container(keyedBy: type)
        }
        func nestedUnkeyedContainer() -> any UnkeyedEncodingContainer { self }
        func superEncoder() -> any Encoder { ModelEncoder() }
    }

    private(set) var values: [String: Value] = [:]
    private(set) var isFlat: Bool = true

    var codingPath: [any CodingKey] { [] }
    var userInfo: [CodingUserInfoKey: Any] { [:] }

    func container<Key: CodingKey>(keyedBy type: Key.Type) -> KeyedEncodingContainer<Key> {
        KeyedEncodingContainer(Keyed(encoder: self))
    }

    func unkeyedContainer() -> any UnkeyedEncodingContainer {
        isFlat = false
        return Sink()
    }

    func singleValueContainer() -> any SingleValueEncodingContainer {
        isFlat = false
        return Sink()
    }

    private func refusing() -> ModelEncoder {
        isFlat = false
        return ModelEncoder()
    }
}

/// Gives a model its properties from a record.
struct ModelDecoder: Decoder {
    private struct Keyed<Key: CodingKey>: KeyedDecodingContainerProtocol {
        let decoder: ModelDecoder
        var record: Record { decoder.origin.record }
        var codingPath: [any CodingKey] { [] }
        var allKeys: [Key] { (["id"] + record.fields.keys).compactMap(Key.init(stringValue:)) }

        func contains(_ key: Key) -> Bool { decoder.value(for: key.stringValue) != nil }
        func decodeNil(forKey key: Key) -> Bool { !contains(key) }

        func decode<Property: Decodable>(_ type: Property.Type, forKey key: Key) throws -> Property {
            if key.stringValue == "id", Property.self == Record.ID.self {
                var id = record.id
                id.origin = decoder.origin
                if let id = id as? Property { return id }
            }
            let value = decoder.value(for: key.stringValue)
            let found: Property?
            if let optional = type as? any OptionalProperty.Type {
                found = optional.init(fieldValue: value).flatMap { $0 as? Property }
            } else {
                // Taking the last member out of a list may leave no field.
                found = (value ?? []).decoded(as: type)
            }
            if let found {
                if !(found is String), value?.mayHaveJSONArray == true, let read = found as? any Encodable {
                    decoder.origin.spellings.withLock { $0[key.stringValue] = try? Value(field: read) }
                }
                return found
            }
            throw ModelMismatch(
                description: value.map { "Its field \(key.stringValue) is \($0), which is no \(type)." }
                    ?? "It has no field \(key.stringValue). Make that property optional.")
        }

        func nestedContainer<Nested: CodingKey>(keyedBy type: Nested.Type, forKey key: Key) throws
            -> KeyedDecodingContainer<Nested>
        {
            throw ModelMismatch.notFlat
        }
        func nestedUnkeyedContainer(forKey key: Key) throws -> any UnkeyedDecodingContainer {
            throw ModelMismatch.notFlat
        }
        func superDecoder() -> any Decoder { decoder }
        func superDecoder(forKey key: Key) throws -> any Decoder { throw ModelMismatch.notFlat }
    }

    let origin: ModelOrigin
    /// For a record that has yet to be saved, and so lacks the stamps that it will have.
    var assumesStamps: Bool = false

    private func value(for key: String) -> Value? {
        origin.record.modelValue(for: key) ?? (assumesStamps ? Record.anyStamps[key] : nil)
    }

    var codingPath: [any CodingKey] { [] }
    var userInfo: [CodingUserInfoKey: Any] { [:] }

    func container<Key: CodingKey>(keyedBy type: Key.Type) -> KeyedDecodingContainer<Key> {
        KeyedDecodingContainer(Keyed(decoder: self))
    }

    func unkeyedContainer() throws -> any UnkeyedDecodingContainer { throw ModelMismatch.notFlat }
    func singleValueContainer() throws -> any SingleValueDecodingContainer { throw ModelMismatch.notFlat }
}
