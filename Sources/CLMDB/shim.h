#include <lmdb.h>

// Swift has no way to say this.
static inline void zonelog_prefetch(const void *address) { __builtin_prefetch(address); }
