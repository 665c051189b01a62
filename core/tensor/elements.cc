#include "core/tensor/elements.h"

#include <array>
#include <cmath>

#include "core/base/text.h"
#include "core/tensor/small_floats.h"

namespace dumplens {
namespace {

template <class Stored>
void WidenPlain(ByteView packed, std::span<double> out) {
  const uint8_t* next = packed.data();
  for (double& value : out) {
    value = static_cast<double>(Load<Stored>(next));
    next += sizeof(Stored);
  }
}

template <class Part>
void WidenComplex(ByteView packed, std::span<double> out) {
  const uint8_t* next = packed.data();
  for (double& value : out) {
    const double real = Load<Part>(next);
    const double imaginary = Load<Part>(next + sizeof(Part));
    // hypot would hide a NaN behind an infinity.
    const bool is_nan = std::isnan(real) || std::isnan(imaginary);
    value = is_nan ? real + imaginary : std::hypot(real, imaginary);
    next += 2 * sizeof(Part);
  }
}

// A small float has so few patterns that a table is the fastest portable way.
template <DType kType, class Bits>
void WidenByTable(ByteView packed, std::span<double> out) {
  static const std::vector<float> kValues = [] {
    std::vector<float> values(size_t{1} << (8 * sizeof(Bits)));
    for (size_t bits = 0; bits < values.size(); ++bits) {
      values[bits] = static_cast<float>(SmallFloatValue(kType, static_cast<uint16_t>(bits)));
    }
    return values;
  }();
  const float* table = kValues.data();
  const uint8_t* next = packed.data();
  for (double& value : out) {
    value = table[Load<Bits>(next)];
    next += sizeof(Bits);
  }
}

std::string FloatText(double value, DType dtype) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "Infinity" : "-Infinity";
  if (!IsFloat(dtype) || dtype == DType::kF64 || RoundToType(value, dtype) != value) {
    return fmt::format("{}", value);
  }
  if (dtype == DType::kF32) return fmt::format("{}", static_cast<float>(value));
  // "65500" reads back as the float16 65504, but is no shorter.
  if (std::abs(value) < 1e5 && value == std::trunc(value)) return fmt::format("{}", value);
  for (int decimals = 0;; ++decimals) {
    const double shorter = *ParseDouble(fmt::format("{:.{}e}", value, decimals));
    if (RoundToType(shorter, dtype) == value) return fmt::format("{}", shorter);
  }
}

}  // namespace

double ToDouble(const Scalar& value) {
  return std::visit([](auto number) { return static_cast<double>(number); }, value);
}

std::string ToText(const Scalar& value, DType dtype) {
  if (const auto* number = std::get_if<int64_t>(&value)) return std::to_string(*number);
  if (const auto* number = std::get_if<uint64_t>(&value)) return std::to_string(*number);
  return FloatText(ToDouble(value), dtype);
}

void Widen(DType dtype, ByteView packed, std::span<double> out) {
  switch (dtype) {
    case DType::kBool:
      for (size_t i = 0; i < out.size(); ++i) out[i] = packed[i] != 0 ? 1 : 0;
      return;
    case DType::kI8:
      return WidenPlain<int8_t>(packed, out);
    case DType::kI16:
      return WidenPlain<int16_t>(packed, out);
    case DType::kI32:
      return WidenPlain<int32_t>(packed, out);
    case DType::kI64:
      return WidenPlain<int64_t>(packed, out);
    case DType::kU8:
      return WidenPlain<uint8_t>(packed, out);
    case DType::kU16:
      return WidenPlain<uint16_t>(packed, out);
    case DType::kU32:
      return WidenPlain<uint32_t>(packed, out);
    case DType::kU64:
      return WidenPlain<uint64_t>(packed, out);
    case DType::kF16:
      return WidenByTable<DType::kF16, uint16_t>(packed, out);
    case DType::kBF16:
      return WidenByTable<DType::kBF16, uint16_t>(packed, out);
    case DType::kF32:
      return WidenPlain<float>(packed, out);
    case DType::kF64:
      return WidenPlain<double>(packed, out);
    case DType::kC64:
      return WidenComplex<float>(packed, out);
    case DType::kC128:
      return WidenComplex<double>(packed, out);
    case DType::kF8E4M3:
      return WidenByTable<DType::kF8E4M3, uint8_t>(packed, out);
    case DType::kF8E5M2:
      return WidenByTable<DType::kF8E5M2, uint8_t>(packed, out);
    case DType::kF8E4M3Fnuz:
      return WidenByTable<DType::kF8E4M3Fnuz, uint8_t>(packed, out);
    case DType::kF8E5M2Fnuz:
      return WidenByTable<DType::kF8E5M2Fnuz, uint8_t>(packed, out);
    case DType::kF8E8M0:
      return WidenByTable<DType::kF8E8M0, uint8_t>(packed, out);
    case DType::kUnknown:
    case DType::kString:
      return;
  }
}

Scalar Elements::operator[](size_t index) const {
  const ByteView element = ByteView(bytes).subspan(index * ElementBytes(dtype));
  if (dtype == DType::kI64) return Load<int64_t>(element.data());
  if (dtype == DType::kU64) return Load<uint64_t>(element.data());
  double value = 0;
  Widen(dtype, element, {&value, 1});
  if (IsFloat(dtype) || IsComplex(dtype)) return value;
  return static_cast<int64_t>(value);
}

std::vector<double> Elements::ToDoubles() const {
  std::vector<double> values(size());
  Widen(dtype, bytes, values);
  return values;
}

std::string Elements::TextAt(size_t index) const {
  if (dtype == DType::kBool) return bytes[index] != 0 ? "true" : "false";
  if (!IsComplex(dtype)) return ToText((*this)[index], dtype);

  const DType part_type = dtype == DType::kC64 ? DType::kF32 : DType::kF64;
  std::array<double, 2> parts{};
  Widen(part_type, ByteView(bytes).subspan(index * ElementBytes(dtype)), parts);
  const std::string imaginary = FloatText(parts[1], part_type);
  return fmt::format("{}{}{}j", FloatText(parts[0], part_type),
                     imaginary.starts_with('-') ? "" : "+", imaginary);
}

}  // namespace dumplens
