#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace dumplens {

// The numbers are stored in indexes and reports: add to the end only.
enum class DType : uint8_t {
  kUnknown,
  kBool,
  kI8,
  kI16,
  kI32,
  kI64,
  kU8,
  kU16,
  kU32,
  kU64,
  kF16,
  kBF16,
  kF32,
  kF64,
  kC64,  // Statistics of complex numbers describe their magnitudes.
  kC128,
  kF8E4M3,
  kF8E5M2,
  kF8E4M3Fnuz,
  kF8E5M2Fnuz,
  kF8E8M0,
  kString,  // Listed, without statistics or values.
};

// NumPy's names, and those of ml_dtypes for bfloat16 and float8.
std::string_view Name(DType dtype);

// Those names and the frameworks' spellings, in any case: "Float32", "kNumberTypeFloat32",
// "torch.bfloat16", "half".
std::optional<DType> ParseDType(std::string_view name);

// 0 for kUnknown and kString.
uint32_t ElementBytes(DType dtype);

bool IsFloat(DType dtype);
bool IsComplex(DType dtype);
bool IsSignedInteger(DType dtype);
bool IsUnsignedInteger(DType dtype);
inline bool IsNumeric(DType dtype) { return ElementBytes(dtype) > 0; }

// The largest finite value.
double Largest(DType dtype);
// The distance from 1 to the next value; 0 for integers.
double Epsilon(DType dtype);

// The DataType numbers of MindSpore's graphs and debugger messages (float32 is 11); 0 for none.
int ToMindSporeType(DType dtype);
DType FromMindSporeType(int number);

}  // namespace dumplens
