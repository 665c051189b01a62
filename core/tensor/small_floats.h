#pragma once

#include <cstdint>

#include "core/tensor/dtype.h"

namespace dumplens {

// The value of a float16, bfloat16 or float8 bit pattern.
double SmallFloatValue(DType dtype, uint16_t bits);

// The nearest value of a float type of at most 32 bits, ties to even, as if it had no largest one.
double RoundToType(double value, DType dtype);

}  // namespace dumplens
