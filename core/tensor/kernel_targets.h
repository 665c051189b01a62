#pragma once

// Comes before Highway in every file of kernels. The targets left out have vectors of unknown or
// greater width, or are too old to be worth their compile time.
#define HWY_DISABLED_TARGETS                                                              \
  (HWY_SSSE3 | HWY_AVX3 | HWY_AVX3_DL | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | \
   HWY_WASM_EMU256)

// A loop that is inlined into a long-running caller stays in V8's baseline compiler.
#define DL_KERNEL __attribute__((used, noinline))
