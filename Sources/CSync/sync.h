#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/// Syncs a file or directory as LMDB syncs its data file. On macOS, `fsync` leaves the bytes in the drive's cache.
static inline int zonelog_sync(int descriptor) {
#ifdef F_FULLFSYNC
    int result = fcntl(descriptor, F_FULLFSYNC);
    // Some file systems lack it. Any other failure is the disk's, and must not be hidden.
    if (result == 0 || errno != ENOTSUP) return result;
#endif
    return fsync(descriptor);
}
