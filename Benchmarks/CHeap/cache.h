#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/// Asks the kernel to forget a file that nothing has mapped, and returns whether all but a hundredth of it went.
static inline bool evict_from_page_cache(const char *path) {
#ifdef __linux__
    int file = open(path, O_RDONLY);
    size_t size = (size_t)lseek(file, 0, SEEK_END), pages = size / (size_t)getpagesize() + 1, cached = pages;
    unsigned char *flags = calloc(pages, 1);
    void *map = mmap(NULL, size, PROT_READ, MAP_SHARED, file, 0);
    if (map != MAP_FAILED && posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED) == 0 && mincore(map, size, flags) == 0) {
        for (size_t page = 0; page < pages; page++) cached -= !(flags[page] & 1);
    }
    if (map != MAP_FAILED) munmap(map, size);
    free(flags);
    close(file);
    return cached <= pages / 100;
#else
    return false;
#endif
}
