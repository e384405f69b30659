// Swift's Glibc module leaves out malloc.h.
#ifdef __APPLE__
#include <malloc/malloc.h>

static inline long heap_bytes_in_use(void) { return (long)mstats().bytes_used; }
#else
#include <malloc.h>

static inline long heap_bytes_in_use(void) {
    struct mallinfo2 heap = mallinfo2();
    return (long)(heap.uordblks + heap.hblkhd);
}
#endif
