import CLMDB
import Foundation

extension MappedFile {
    /// Refuses a file that was cut short, since reading past its end would be a signal and not an error.
    ///
    /// A healthy file can also end early, when its last pages were freed before they were ever written. So the file
    /// is whole exactly when every missing page is on the free list. The caller holds the write lock.
    func requireWholeFile(named name: String) throws {
        let (size, pageSize, lastPage) = (try size(), pageSize, information.me_last_pgno)
        let firstMissing = size / pageSize
        guard firstMissing <= lastPage else { return }

        // The free list may itself lie in the missing part. Padded with zeros, that reads as an error.
        try checkSystem(ftruncate(descriptor, off_t((lastPage + 1) * pageSize)), "check \(name)")
        if countFreePages(from: firstMissing) == lastPage + 1 - firstMissing { return }
        try checkSystem(ftruncate(descriptor, off_t(size)), "check \(name)")
        throw StorageError(
            .damaged,
            "\(name) was cut short: it has \(size) of \((lastPage + 1) * pageSize) bytes. "
                + "Restore it from a backup.")
    }

    /// Looks up each entry of the free list by its transaction number, as stepping onto a blank page would abort.
    private func countFreePages(from firstPage: Int) -> Int {
        // LMDB opens its free list only to readers.
        guard let reader = try? begin(flags: MDB_RDONLY) else { return 0 }
        defer { mdb_txn_abort(reader) }
        var cursor: OpaquePointer?
        var list = MDB_stat()
        guard mdb_stat(reader, 0, &list) == MDB_SUCCESS, mdb_cursor_open(reader, 0, &cursor) == MDB_SUCCESS else {
            return 0
        }
        defer { mdb_cursor_close(cursor) }

        var (count, entriesLeft) = (0, list.ms_entries)
        for var number in (0...information.me_last_txnid).reversed() {
            guard entriesLeft > 0 else { break }
            var pages = MDB_val()
            let code = withUnsafeMutableBytes(of: &number) { number in
                var key = MDB_val(mv_size: number.count, mv_data: number.baseAddress)
                return mdb_cursor_get(cursor, &key, &pages, MDB_SET)
            }
            if code == MDB_NOTFOUND { continue }
            guard code == MDB_SUCCESS, let length = try? pages.view.integer(at: 0, as: Int.self) else { break }
            entriesLeft -= 1
            for index in 0..<max(0, min(length, pages.mv_size / 8)) {
                if let page = try? pages.view.integer(at: 8 + 8 * index, as: Int.self), page >= firstPage { count += 1 }
            }
        }
        return count
    }
}
