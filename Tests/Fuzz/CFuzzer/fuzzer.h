#include <stddef.h>
#include <stdint.h>

// libFuzzer's entry point for a program that has a main of its own.
int LLVMFuzzerRunDriver(int *argc, char ***argv, int (*test)(const uint8_t *bytes, size_t count));
