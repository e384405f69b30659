#include "processor.h"

#include <string.h>

static uint32_t portable(uint32_t crc, const uint8_t *bytes, size_t count) {
    static const uint32_t nibbles[16] = {
        0x00000000, 0x105EC76F, 0x20BD8EDE, 0x30E349B1, 0x417B1DBC, 0x5125DAD3, 0x61C69362, 0x7198540D,
        0x82F63B78, 0x92A8FC17, 0xA24BB5A6, 0xB21572C9, 0xC38D26C4, 0xD3D3E1AB, 0xE330A81A, 0xF36E6F75,
    };
    for (size_t index = 0; index < count; index++) {
        crc ^= bytes[index];
        crc = crc >> 4 ^ nibbles[crc & 15];
        crc = crc >> 4 ^ nibbles[crc & 15];
    }
    return crc;
}

uint64_t zonelog_crc32c_pair_portable(const void *first, const void *second, size_t words, uint64_t state) {
    return portable((uint32_t)state, first, words * 8) | (uint64_t)portable(state >> 32, second, words * 8) << 32;
}

#if defined(__x86_64__)
#include <cpuid.h>
#define TARGET "sse4.2"
#define CRC_STEP __builtin_ia32_crc32di
static int probe(void) {
    unsigned a, b, c, d;
    return __get_cpuid(1, &a, &b, &c, &d) && (c & bit_SSE4_2);
}
#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#define TARGET "crc"
#define CRC_STEP __builtin_arm_crc32cd
static int probe(void) { return (getauxval(AT_HWCAP) & HWCAP_CRC32) != 0; }
#elif defined(__aarch64__) && defined(__APPLE__)
#define TARGET "crc"
#define CRC_STEP __builtin_arm_crc32cd
static int probe(void) { return 1; }
#endif

#ifdef CRC_STEP
static int has_instruction;

__attribute__((constructor)) static void detect(void) { has_instruction = probe(); }

__attribute__((target(TARGET))) static uint64_t accelerated(
    const uint8_t *first, const uint8_t *second, size_t words, uint64_t state
) {
    uint64_t low = (uint32_t)state, high = state >> 32;
#pragma nounroll
    for (size_t index = 0; index < words; index++) {
        uint64_t one, other;
        memcpy(&one, first + index * 8, 8);
        memcpy(&other, second + index * 8, 8);
        low = CRC_STEP(low, one);
        high = CRC_STEP(high, other);
    }
    return low | high << 32;
}
#endif

uint64_t zonelog_crc32c_pair(const void *first, const void *second, size_t words, uint64_t state) {
#ifdef CRC_STEP
    if (has_instruction) return accelerated(first, second, words, state);
#endif
    return zonelog_crc32c_pair_portable(first, second, words, state);
}
