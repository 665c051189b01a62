#include "core/compare/conditioning.h"

#include <algorithm>
#include <cmath>

#include "core/diagnose/operators.h"

namespace dumplens::compare {
namespace {

constexpr std::string_view kAddingTypes =
    "add addv2 addn addext iadd radd sub isub rsub subext biasadd allreduce reducescatter";
constexpr std::string_view kJumpingTypes =
    "relugrad relugradv2 relu6grad leakyrelugrad prelugrad hswishgrad hsigmoidgrad hardtanhgrad "
    "absgrad maximumgrad minimumgrad selugrad thresholdgrad sign floor ceil round rint trunc "
    "floordiv floormod mod greater greaterequal less lessequal equal notequal gt ge lt le eq ne "
    "argmax argmin argmaxwithvalue argminwithvalue topk sort argsort maxpoolwithargmax "
    "maxpoolwithargmaxv2 reluv2 div realdiv divnonan truediv reciprocal inv rsqrt log sqrtgrad "
    "rsqrtgrad reciprocalgrad lamb";
// Parts of names.
constexpr std::string_view kJumpingParts =
    "maxpoolgrad maxpool2dgrad maxpool3dgrad adam adagrad adadelta rmsprop";
constexpr std::string_view kRandomParts = "dropout random uniform bernoulli multinomial randn";

bool HasAnyPart(std::string_view name, std::string_view parts) {
  while (!parts.empty()) {
    const std::string_view part = parts.substr(0, parts.find(' '));
    if (name.find(part) != std::string_view::npos) return true;
    parts.remove_prefix(std::min(parts.size(), part.size() + 1));
  }
  return false;
}

// Masks put huge numbers into an operand without making the rest of it any more delicate.
constexpr double kLargestExponentGain = 16;

// How much smaller a contraction came out than sums of products with random signs would.
double ContractionCancelling(const InputSize& a, const InputSize& b, const Measurement& output) {
  const double terms = std::sqrt(static_cast<double>(a.count) * static_cast<double>(b.count) /
                                 static_cast<double>(output.count));
  return a.rms * b.rms * std::sqrt(terms) / output.rms;
}

}  // namespace

Conditioning ConditioningOf(std::string_view type) {
  const std::string name = diagnose::CanonicalType(type);
  Conditioning conditioning;
  conditioning.adds = diagnose::IsAmong(name, kAddingTypes);
  conditioning.sums = HasAnyPart(name, "sum grad");
  conditioning.contracts = HasAnyPart(name, "matmul conv dense linear bmm einsum");
  conditioning.exponentiates = name == "exp" || HasAnyPart(name, "softmax sigmoid tanh entropy");
  conditioning.jumps = diagnose::IsAmong(name, kJumpingTypes) || HasAnyPart(name, kJumpingParts);
  conditioning.is_random = !name.ends_with("grad") && !name.ends_with("domask") &&
                           (name == "standardnormal" || HasAnyPart(name, kRandomParts));
  return conditioning;
}

double Magnification(const Conditioning& conditioning, std::span<const InputSize> inputs,
                     size_t position, const Measurement& output) {
  const InputSize& input = inputs[position];
  if (output.rms == 0 || output.count == 0 || input.rms == 0) return 1;
  const double size_ratio = input.rms / output.rms;
  if (conditioning.adds) return size_ratio;
  if (input.is_bias_like) return std::min(1.0, size_ratio);

  double factor = 1;
  if (conditioning.contracts && position < 2 && inputs.size() >= 2) {
    factor = ContractionCancelling(inputs[0], inputs[1], output);
  } else if (input.count > output.count) {
    const double terms = static_cast<double>(input.count) / static_cast<double>(output.count);
    factor = size_ratio * (conditioning.sums ? std::sqrt(terms) : 1);
  }
  if (conditioning.exponentiates) {
    factor = std::max(factor, std::min(std::max(input.rms, size_ratio), kLargestExponentGain));
  }
  return std::max(1.0, factor);
}

bool LooksLikeJumps(const Measurement& output, double input_error) {
  if (input_error == 0 || output.sizes_differ || output.non_finite_differs) return false;
  // About a share `input_error` of the elements lie close enough to a threshold to cross it.
  constexpr double kSlack = 4, kFewElements = 8, kFewShare = 0.005;
  if (output.error <= kSlack * std::sqrt(input_error)) return true;
  if (!output.values) return false;
  const double peak = output.values->max_abs.error;
  const double elements_worth = output.values->sums.dd / (peak * peak);
  return elements_worth <= std::max(kFewElements, kFewShare * static_cast<double>(output.count));
}

}  // namespace dumplens::compare
