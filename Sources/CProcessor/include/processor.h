// The processor instructions that Swift has no way to ask for.
#include <stddef.h>
#include <stdint.h>

static inline void zonelog_prefetch(const void *_Nonnull address) { __builtin_prefetch(address); }

/// Runs CRC-32C over two ranges of `words` 8-byte words at once, which takes as long as one. The first range's register
/// is the low half of `state` and of the result, and the second's is the high half. Nothing is inverted.
uint64_t zonelog_crc32c_pair(const void *_Nonnull first, const void *_Nonnull second, size_t words, uint64_t state);

/// The same, for a processor without the instruction.
uint64_t zonelog_crc32c_pair_portable(const void *_Nonnull first, const void *_Nonnull second, size_t words, uint64_t state);
