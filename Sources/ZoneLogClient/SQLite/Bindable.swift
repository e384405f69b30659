import CSQLite
import ZoneLogBytes

protocol Bindable {
    /// - Returns: SQLite's code.
    func bind(to statement: OpaquePointer, at place: Int32) -> Int32
}

extension Int: Bindable {
    func bind(to statement: OpaquePointer, at place: Int32) -> Int32 {
        sqlite3_bind_int64(statement, place, Int64(self))
    }
}

/// It is not copied, so its owner has to outlive the statement's run.
extension ByteView: Bindable {
    func bind(to statement: OpaquePointer, at place: Int32) -> Int32 {
        sqlite3_bind_blob64(statement, place, start, UInt64(count), nil)
    }

    fileprivate func bindCopy(to statement: OpaquePointer, at place: Int32) -> Int32 {
        sqlite3_bind_blob64(statement, place, start, UInt64(count), transient)
    }
}

extension ByteString: Bindable {
    func bind(to statement: OpaquePointer, at place: Int32) -> Int32 {
        withView { $0.bindCopy(to: statement, at: place) }
    }
}

/// As bytes, since a name may hold a zero.
extension String: Bindable {
    func bind(to statement: OpaquePointer, at place: Int32) -> Int32 {
        withView { $0.bindCopy(to: statement, at: place) }
    }
}

/// A value of any of SQLite's own types, for a file that people will query.
package enum Cell: Bindable {
    case null
    case integer(Int64)
    case real(Double)
    case text(String)
    case blob(ByteString)

    func bind(to statement: OpaquePointer, at place: Int32) -> Int32 {
        switch self {
        case .null: sqlite3_bind_null(statement, place)
        case .integer(let number): sqlite3_bind_int64(statement, place, number)
        case .real(let number): sqlite3_bind_double(statement, place, number)
        case .text(let text):
            sqlite3_bind_text64(statement, place, text, UInt64(text.utf8.count), transient, UInt8(SQLITE_UTF8))
        case .blob(let bytes): bytes.bind(to: statement, at: place)
        }
    }
}

/// `SQLITE_TRANSIENT`, which Swift does not import.
private var transient: sqlite3_destructor_type { unsafeBitCast(-1, to: sqlite3_destructor_type.self) }
