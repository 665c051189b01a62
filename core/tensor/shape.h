#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/base/result.h"
#include "core/tensor/dtype.h"

namespace dumplens {

using Shape = std::vector<uint64_t>;
using ShapeView = std::span<const uint64_t>;

inline constexpr size_t kMaxTensorRank = 64;  // NumPy's own limit.

// Shapes come from files, so these check the rank and the product.
Result<uint64_t> ElementCount(ShapeView shape);
Result<uint64_t> PayloadBytes(ShapeView shape, DType dtype);

// The per-axis index of the element at C-order position `flat`, and back.
Shape Unravel(uint64_t flat, ShapeView shape);
uint64_t Ravel(ShapeView index, ShapeView shape);

// In elements.
Shape COrderStrides(ShapeView shape);
Shape FortranStrides(ShapeView shape);

// "[8, 10]"; also for indices.
std::string ToString(ShapeView shape);

}  // namespace dumplens
