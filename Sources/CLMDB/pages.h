#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>

// Neither of these reads at its address, so it does no harm if that is past the end of the file, or no longer mapped.

static inline bool zonelog_is_in_memory(uintptr_t page) {
    unsigned char state = 0;
    return mincore((void *)page, 1, (void *)&state) != 0 || (state & 1);
}

static inline void zonelog_load_pages(uintptr_t start, long length) {
#ifdef __linux__
    // MADV_POPULATE_READ, which older headers lack. It maps the pages too.
    madvise((void *)start, (size_t)length, 22);
#else
    madvise((void *)start, (size_t)length, MADV_WILLNEED);
#endif
}
