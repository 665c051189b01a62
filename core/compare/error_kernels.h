#pragma once

#include <cstdint>
#include <optional>

#include "core/base/byte_source.h"
#include "core/tensor/dtype.h"

namespace dumplens::compare {

// An element is within it if |value - reference| <= atol + rtol * |reference|.
struct Tolerance {
  double rtol = 1e-3;
  double atol = 1e-8;
};

// Sums over values x, reference values r and their differences d.
struct ErrorSums {
  double xx = 0, rr = 0, xr = 0, dd = 0;
  uint64_t beyond_tolerance = 0;

  ErrorSums& operator+=(const ErrorSums& other);
};

struct BlockErrors {
  ErrorSums sums;
  double max_abs = 0, max_rel = 0;  // To float32 precision.
};

struct PackedBlock {
  DType dtype;
  ByteView bytes;
};

inline bool HasKernel(DType dtype) {
  return dtype == DType::kF32 || dtype == DType::kF16 || dtype == DType::kBF16;
}

// Compares two blocks (see kKernelStride and kKernelBlock) of float32, float16 or bfloat16 with
// vector instructions. Gives nothing for other types, NaN or infinities: the caller then takes the
// portable path.
std::optional<BlockErrors> CompareBlocks(PackedBlock values, PackedBlock reference,
                                         const Tolerance& tolerance);

}  // namespace dumplens::compare
