#include "core/tensor/dtype.h"

#include <array>
#include <cfloat>

#include "core/base/text.h"

namespace dumplens {
namespace {

enum class Family : uint8_t { kOther, kSigned, kUnsigned, kFloat, kComplex };

struct TypeFacts {
  std::string_view name;
  uint32_t bytes;
  Family family;
  double largest;
  double epsilon;
  int mindspore_number;
};

// In the order of DType.
constexpr std::array<TypeFacts, 22> kTypes = {{
    {"unknown", 0, Family::kOther, 0, 0, 0},
    {"bool", 1, Family::kOther, 1, 0, 1},
    {"int8", 1, Family::kSigned, INT8_MAX, 0, 2},
    {"int16", 2, Family::kSigned, INT16_MAX, 0, 3},
    {"int32", 4, Family::kSigned, INT32_MAX, 0, 4},
    {"int64", 8, Family::kSigned, 0x1p63, 0, 5},
    {"uint8", 1, Family::kUnsigned, UINT8_MAX, 0, 6},
    {"uint16", 2, Family::kUnsigned, UINT16_MAX, 0, 7},
    {"uint32", 4, Family::kUnsigned, UINT32_MAX, 0, 8},
    {"uint64", 8, Family::kUnsigned, 0x1p64, 0, 9},
    {"float16", 2, Family::kFloat, 65504, 0x1p-10, 10},
    {"bfloat16", 2, Family::kFloat, 0x1.FEp127, 0x1p-7, 46},
    {"float32", 4, Family::kFloat, FLT_MAX, FLT_EPSILON, 11},
    {"float64", 8, Family::kFloat, DBL_MAX, DBL_EPSILON, 12},
    {"complex64", 8, Family::kComplex, FLT_MAX, FLT_EPSILON, 0},
    {"complex128", 16, Family::kComplex, DBL_MAX, DBL_EPSILON, 0},
    {"float8_e4m3fn", 1, Family::kFloat, 448, 0x1p-3, 0},
    {"float8_e5m2", 1, Family::kFloat, 57344, 0x1p-2, 0},
    {"float8_e4m3fnuz", 1, Family::kFloat, 240, 0x1p-3, 0},
    {"float8_e5m2fnuz", 1, Family::kFloat, 57344, 0x1p-2, 0},
    {"float8_e8m0fnu", 1, Family::kFloat, 0x1p127, 1, 0},
    {"string", 0, Family::kOther, 0, 0, 13},
}};
static_assert(kTypes.size() == static_cast<size_t>(DType::kString) + 1);

constexpr std::array<std::pair<std::string_view, DType>, 11> kOtherSpellings = {{
    {"bool_", DType::kBool},
    {"half", DType::kF16},
    {"bf16", DType::kBF16},
    {"float", DType::kF32},
    {"double", DType::kF64},
    {"short", DType::kI16},
    {"int", DType::kI32},
    {"long", DType::kI64},
    {"float8e4m3fn", DType::kF8E4M3},
    {"float8e5m2", DType::kF8E5M2},
    {"str", DType::kString},
}};

const TypeFacts& FactsOfType(DType dtype) { return kTypes[static_cast<size_t>(dtype)]; }

}  // namespace

std::string_view Name(DType dtype) { return FactsOfType(dtype).name; }
uint32_t ElementBytes(DType dtype) { return FactsOfType(dtype).bytes; }
bool IsFloat(DType dtype) { return FactsOfType(dtype).family == Family::kFloat; }
bool IsComplex(DType dtype) { return FactsOfType(dtype).family == Family::kComplex; }
bool IsSignedInteger(DType dtype) { return FactsOfType(dtype).family == Family::kSigned; }
bool IsUnsignedInteger(DType dtype) { return FactsOfType(dtype).family == Family::kUnsigned; }
double Largest(DType dtype) { return FactsOfType(dtype).largest; }
double Epsilon(DType dtype) { return FactsOfType(dtype).epsilon; }
int ToMindSporeType(DType dtype) { return FactsOfType(dtype).mindspore_number; }

DType FromMindSporeType(int number) {
  for (size_t i = 0; i < kTypes.size(); ++i) {
    if (kTypes[i].mindspore_number == number) return static_cast<DType>(i);
  }
  return DType::kUnknown;
}

std::optional<DType> ParseDType(std::string_view name) {
  name.remove_prefix(name.rfind('.') + 1);
  constexpr std::string_view kEnumPrefix = "kNumberType";
  if (name.starts_with(kEnumPrefix)) name.remove_prefix(kEnumPrefix.size());
  for (size_t i = 1; i < kTypes.size(); ++i) {
    if (EqualsIgnoringCase(name, kTypes[i].name)) return static_cast<DType>(i);
  }
  for (const auto& [spelling, dtype] : kOtherSpellings) {
    if (EqualsIgnoringCase(name, spelling)) return dtype;
  }
  return std::nullopt;
}

}  // namespace dumplens
