import Foundation
import ZoneLogBytes

/// A named, typed set of fields.
///
/// ```swift
/// var note = Record(type: "Note")
/// note["title"] = "Milk"
/// note = try await zone.save(note)
/// ```
///
/// A record from a store is a slice of the page it came in, and decodes a field when you ask for it. It keeps that
/// page's memory alive. It remembers which keys you edit, so that saving it writes only those.
public struct Record: Sendable, Identifiable {
    /// What has been set since the record was made or read.
    package struct Edits {
        package var id: ID
        package var type: String
        package var changeTag: String?
        package var parent: ID?
        package var setsParent: Bool = false
        /// Nil removes the field.
        package var fields: [String: Value?] = [:]
    }

    /// Keeps an unedited record four words long. It changes only while uniquely referenced.
    @usableFromInline final class EditsBox: @unchecked Sendable {
        var edits: Edits

        init(_ edits: Edits) {
            self.edits = edits
        }
    }

    /// The version that was read from a store, if any.
    @usableFromInline package let stored: StoredRecord?
    @usableFromInline var box: EditsBox?

    /// A new record.
    /// - Parameters:
    ///   - name: A random UUID unless given.
    ///   - changeTag: The tag of the version this one is to update, where a client sent the tag and not the record.
    public init(type: String, name: String = UUID().uuidString, parent: ID? = nil, changeTag: String? = nil) {
        stored = nil
        box = EditsBox(
            Edits(id: ID(name), type: type, changeTag: changeTag, parent: parent, setsParent: parent != nil))
    }

    @inlinable package init(_ stored: StoredRecord) {
        box = nil
        self.stored = stored
    }

    /// Unique within its zone, across all types. It does not say which zone that is.
    public var id: ID { box?.edits.id ?? ID(stored?.header.name.string ?? "") }
    /// An ASCII letter, then letters, digits and `_`. A save cannot change it.
    public var type: String { box?.edits.type ?? stored?.header.type.string ?? "" }

    /// Changes with every save of this record and never repeats. Nil before the first, and set to nil to create it anew.
    public var changeTag: String? {
        get { box.map { $0.edits.changeTag } ?? stored?.header.changeTag }
        set { edit { $0.changeTag = newValue } }
    }

    /// The first save. Nil before it.
    public var created: Stamp? { stored?.header.created }
    /// The save that made this version. Nil before the first.
    public var modified: Stamp? { stored?.header.modified }
    /// The time of `created`, by the name that queries use for it.
    public var creationDate: Date? { created?.time }
    /// The time of `modified`, by the name that queries use for it.
    public var modificationDate: Date? { modified?.time }

    /// The record above this one. It must exist, reaches a device before its children, and cannot be deleted without them.
    public var parent: ID? {
        get { box.map { $0.edits.parent } ?? stored?.header.parentID }
        set {
            edit {
                $0.parent = newValue
                $0.setsParent = true
            }
        }
    }

    /// A field's value. Setting nil removes the field.
    public subscript(key: String) -> Value? {
        @inlinable @inline(__always) get {
            guard case .none = box else { return editedValue(for: key) }
            return stored?.value(for: key)
        }
        set { edit { $0.fields[key] = .some(newValue) } }
    }

    @usableFromInline func editedValue(for key: String) -> Value? {
        if let edited = box?.edits.fields[key] { return edited }
        return stored?.value(for: key)
    }

    /// Every field, decoded.
    public var fields: [String: Value] {
        var fields = stored?.allValues ?? [:]
        for (key, value) in box?.edits.fields ?? [:] { fields[key] = value }
        return fields
    }

    /// The keys set or removed since the record was made or read, in order.
    public var changedKeys: [String] { box?.edits.fields.keys.sorted() ?? [] }

    /// Whether `parent` has been set or removed since the record was made or read.
    public var isParentChanged: Bool { box?.edits.setsParent ?? false }

    /// Repeats another version's edits to fields and `parent`, such as yours on the server's record after a conflict.
    public mutating func applyEdits(of other: Record) {
        let edits = other.edits
        for (key, value) in edits.fields { self[key] = value }
        if edits.setsParent { parent = edits.parent }
    }

    package var hasFilesToUpload: Bool {
        box?.edits.fields.values.contains { value in
            (value?.kind ?? value?.list?.kind) == .asset && value?.assets.contains { $0.source != nil } == true
        } ?? false
    }

    package var isEdited: Bool { box != nil }
    package var edits: Edits { box?.edits ?? Edits(id: id, type: type, changeTag: changeTag, parent: parent) }

    private mutating func edit(_ change: (inout Edits) -> Void) {
        if !isKnownUniquelyReferenced(&box) { box = EditsBox(edits) }
        if let box { change(&box.edits) }
    }
}

extension Record: Equatable, CustomStringConvertible {
    /// Whether the two hold the same contents and metadata. Which keys were edited does not count.
    public static func == (left: Record, right: Record) -> Bool {
        left.id == right.id && left.type == right.type && left.changeTag == right.changeTag
            && left.parent == right.parent && left.created == right.created && left.modified == right.modified
            && left.fields == right.fields
    }

    public var description: String {
        let contents = fields.sorted { $0.key < $1.key }.map { "\(Names.escaped($0.key)): \($0.value)" }
        return "\(Names.escaped(type)) \(id) {\(contents.joined(separator: ", "))}"
    }
}
