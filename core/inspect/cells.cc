#include "core/inspect/cells.h"

#include <fmt/format.h>

#include <cmath>
#include <complex>

namespace dumplens::inspect {
namespace {

bool HoldsIntegers(const Elements& elements) {
  return !IsFloat(elements.dtype) && !IsComplex(elements.dtype);
}

WideInteger IntegerAt(const Elements& elements, size_t index) {
  return std::visit([](auto value) { return static_cast<WideInteger>(value); }, elements[index]);
}

std::complex<double> ComplexAt(const Elements& elements, size_t index) {
  const uint8_t* at = elements.bytes.data() + index * ElementBytes(elements.dtype);
  if (elements.dtype == DType::kC64) return {Load<float>(at), Load<float>(at + sizeof(float))};
  if (elements.dtype == DType::kC128) return {Load<double>(at), Load<double>(at + sizeof(double))};
  return ToDouble(elements[index]);
}

std::vector<double> Subtract(const Elements& tensor, const Elements& baseline) {
  std::vector<double> numbers = tensor.ToDoubles();
  if (IsComplex(tensor.dtype) || IsComplex(baseline.dtype)) {
    for (size_t i = 0; i < numbers.size(); ++i) {
      const std::complex<double> x = ComplexAt(tensor, i), p = ComplexAt(baseline, i);
      numbers[i] = x == p ? 0 : std::abs(x - p);
    }
  } else if (HoldsIntegers(tensor) && HoldsIntegers(baseline)) {
    for (size_t i = 0; i < numbers.size(); ++i) {
      numbers[i] = static_cast<double>(IntegerAt(tensor, i) - IntegerAt(baseline, i));
    }
  } else {
    const std::vector<double> before = baseline.ToDoubles();
    for (size_t i = 0; i < numbers.size(); ++i) {
      numbers[i] = numbers[i] == before[i] ? 0 : numbers[i] - before[i];
    }
  }
  return numbers;
}

}  // namespace

std::vector<double> Cells::Numbers() const {
  if (!baseline) return tensor.ToDoubles();
  std::vector<double> numbers = Subtract(tensor, *baseline);
  for (double& number : numbers) {
    if (std::abs(number) <= bound) number = 0;
  }
  return numbers;
}

bool Cells::IsExact() const {
  return HoldsIntegers(tensor) && (!baseline || HoldsIntegers(*baseline));
}

WideInteger Cells::ExactAt(size_t index) const {
  if (!baseline) return IntegerAt(tensor, index);
  const WideInteger difference = IntegerAt(tensor, index) - IntegerAt(*baseline, index);
  return std::abs(static_cast<double>(difference)) <= bound ? 0 : difference;
}

std::vector<std::string> Cells::Texts() const {
  std::vector<std::string> texts;
  texts.reserve(size());
  if (!baseline) {
    for (size_t i = 0; i < size(); ++i) texts.push_back(tensor.TextAt(i));
  } else if (IsExact()) {
    for (size_t i = 0; i < size(); ++i) texts.push_back(ToText(ExactAt(i)));
  } else {
    for (const double number : Numbers()) texts.push_back(dumplens::ToText(number, DType::kF64));
  }
  return texts;
}

std::string ToText(WideInteger value) {
  return fmt::format("{}{}", value < 0 ? "-" : "",
                     static_cast<uint64_t>(value < 0 ? -value : value));
}

}  // namespace dumplens::inspect
