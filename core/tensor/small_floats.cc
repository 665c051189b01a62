#include "core/tensor/small_floats.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace dumplens {
namespace {

// Which patterns are not numbers.
enum class Specials : uint8_t { kIeee, kAllOnesIsNan, kNegativeZeroIsNan };

struct FloatFormat {
  int exponent_bits;
  int mantissa_bits;
  int bias;
  Specials specials;
};

FloatFormat FormatOf(DType dtype) {
  switch (dtype) {
    case DType::kF16:
      return {5, 10, 15, Specials::kIeee};
    case DType::kBF16:
      return {8, 7, 127, Specials::kIeee};
    case DType::kF8E4M3:
      return {4, 3, 7, Specials::kAllOnesIsNan};
    case DType::kF8E5M2:
      return {5, 2, 15, Specials::kIeee};
    case DType::kF8E4M3Fnuz:
      return {4, 3, 8, Specials::kNegativeZeroIsNan};
    case DType::kF8E5M2Fnuz:
      return {5, 2, 16, Specials::kNegativeZeroIsNan};
    case DType::kF8E8M0:
      return {8, 0, 127, Specials::kAllOnesIsNan};
    default:
      return {8, 23, 127, Specials::kIeee};
  }
}

}  // namespace

double SmallFloatValue(DType dtype, uint16_t bits) {
  constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
  const FloatFormat format = FormatOf(dtype);
  const int sign_bit = 1 << (format.exponent_bits + format.mantissa_bits);
  const int implied_one = 1 << format.mantissa_bits;
  const int magnitude = bits & (sign_bit - 1);
  const int exponent = magnitude / implied_one;
  const int mantissa = magnitude % implied_one;
  const double sign = (bits & sign_bit) != 0 ? -1 : 1;

  if (format.specials == Specials::kIeee && exponent == (1 << format.exponent_bits) - 1) {
    return mantissa == 0 ? sign * std::numeric_limits<double>::infinity() : kNan;
  }
  if (format.specials == Specials::kAllOnesIsNan && magnitude == sign_bit - 1) return kNan;
  if (format.specials == Specials::kNegativeZeroIsNan && bits == sign_bit) return kNan;

  const int scale = -format.bias - format.mantissa_bits;
  const bool is_subnormal = exponent == 0 && format.mantissa_bits > 0;
  return is_subnormal ? std::ldexp(sign * mantissa, 1 + scale)
                      : std::ldexp(sign * (implied_one + mantissa), exponent + scale);
}

double RoundToType(double value, DType dtype) {
  if (value == 0 || !std::isfinite(value)) return value;
  const FloatFormat format = FormatOf(dtype);
  const int least_exponent = (format.mantissa_bits > 0 ? 1 : 0) - format.bias;
  const int last_place = std::max(std::ilogb(value), least_exponent) - format.mantissa_bits;
  return std::ldexp(std::nearbyint(std::ldexp(value, -last_place)), last_place);
}

}  // namespace dumplens
