#pragma once

#include <span>
#include <string>
#include <variant>

#include "core/base/byte_source.h"
#include "core/tensor/dtype.h"

namespace dumplens {

// One value without loss: 64-bit integers do not fit a double.
using Scalar = std::variant<double, int64_t, uint64_t>;

double ToDouble(const Scalar& value);

// The shortest text that reads back as `value` in `dtype`; "NaN", "Infinity" and "-Infinity".
std::string ToText(const Scalar& value, DType dtype);

// Widens packed little-endian elements. Complex numbers become their magnitudes.
void Widen(DType dtype, ByteView packed, std::span<double> out);

// Some elements of a tensor: packed, little-endian, in their stored type.
struct Elements {
  DType dtype = DType::kUnknown;
  Bytes bytes;

  size_t size() const { return bytes.empty() ? 0 : bytes.size() / ElementBytes(dtype); }
  Scalar operator[](size_t index) const;
  std::vector<double> ToDoubles() const;

  // As ToText, with "true" and "false" for bool and "1+2j" for complex numbers.
  std::string TextAt(size_t index) const;
};

}  // namespace dumplens
