// Runs zonelog_sync as macOS would compile it. F_FULLFSYNC fails with the error that the argument names, if any.
// It prints each call, and then the result.
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#ifndef F_FULLFSYNC
#define F_FULLFSYNC 51
#endif
#define fcntl(descriptor, command) (printf(command == F_FULLFSYNC ? "full " : "other "), errno ? -1 : 0)
#define fsync(descriptor) (printf("plain "), 0)
#include "../../Sources/CSync/sync.h"

int main(int count, char **arguments) {
    const char *name = count > 1 ? arguments[1] : "";
    printf("calls: ");
    errno = strcmp(name, "EIO") == 0 ? EIO : strcmp(name, "ENOTSUP") == 0 ? ENOTSUP : 0;
    printf("%d\n", zonelog_sync(0));
    return 0;
}
