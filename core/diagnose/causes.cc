// The table of explanations. To add an operator, add a row to kElementRules or kWholeTensorRules,
// and a Cause if none of these fits.
#include "core/diagnose/causes.h"

#include <algorithm>
#include <cmath>

namespace dumplens::diagnose {
namespace {

constexpr auto kUndefined = Cause::Family::kUndefined;
constexpr auto kOverflow = Cause::Family::kOverflow;

constexpr Cause kLogOfZero = {
    "log_of_zero", kUndefined, "takes the logarithm of zero",
    "Keep the argument above zero with a small epsilon or a clamp, or use a fused form that works "
    "on logits (log_softmax, binary cross-entropy with logits)."};
constexpr Cause kLogOfNegative = {
    "log_of_negative", kUndefined, "takes the logarithm of a negative number",
    "Find out why the argument is negative; if that is rounding, clamp it to a small epsilon."};
constexpr Cause kRootOfNegative = {
    "sqrt_of_negative", kUndefined, "takes the square root of a negative number",
    "Clamp the argument to a small epsilon. A variance or a squared distance computed as a "
    "difference can round below zero."};
constexpr Cause kInverseRootOfZero = {"rsqrt_of_zero", kUndefined,
                                      "takes the inverse square root of zero",
                                      "Add an epsilon under the root that the type can hold: in "
                                      "float16, anything below 3e-8 rounds to zero."};
constexpr std::string_view kGuardDivisor =
    "Add an epsilon to the divisor that its type can hold, or leave out the cases in which it is "
    "zero.";
constexpr Cause kDivisionByZero = {"division_by_zero", kUndefined, "divides by zero",
                                   kGuardDivisor};
constexpr Cause kZeroOverZero = {"division_by_zero", kUndefined, "divides zero by zero",
                                 kGuardDivisor};
constexpr Cause kPowerOfNegative = {
    "pow_of_negative", kUndefined, "raises a negative number to a fractional power",
    "Clamp the base at zero, or raise its absolute value and restore the sign."};
constexpr Cause kPowerOfZero = {"pow_of_zero", kUndefined, "raises zero to a negative power",
                                "Add an epsilon to the base. The gradient of x ** p for p below 1 "
                                "is infinite at zero, although the power itself is finite."};
constexpr Cause kOutsideDomain = {
    "outside_domain", kUndefined, "gets an argument outside its domain",
    "Clamp the argument a little inside the domain. A cosine can round to just above 1."};
constexpr Cause kSlopeOfRoot = {
    "sqrt_gradient_at_zero", kUndefined, "takes the slope of a square root at zero",
    "Add an epsilon under the root: sqrt(0) is finite, but its gradient is not."};
constexpr Cause kSlopeAtEdge = {
    "gradient_at_domain_edge", kUndefined, "takes a slope at the edge of the function's domain",
    "Clamp the argument a little inside the domain, such as to 1 - 1e-6: at the edge the function "
    "is finite, but its gradient is not."};
constexpr Cause kInfMinusInf = {
    "inf_minus_inf", kUndefined, "subtracts one infinity from another",
    "Mask with a large finite number, or make sure that no row is masked entirely."};
constexpr Cause kZeroTimesInf = {"zero_times_inf", kUndefined, "multiplies zero by an infinity",
                                 "Select with the mask (masked_fill, where) instead of multiplying "
                                 "by it, or mask with a large finite number."};
constexpr Cause kInfiniteConstant = {
    "infinite_constant", kUndefined, "computes with a non-finite constant",
    "Use a large finite number, or apply the mask only where a softmax absorbs it."};
constexpr Cause kFullyMaskedRow = {
    "fully_masked_row", kUndefined, "gets a row in which every score is masked with -Infinity",
    "Drop empty samples, keep one position of each row unmasked, or mask with a large finite "
    "number."};
constexpr Cause kZeroVariance = {
    "zero_variance", kUndefined, "makes NaN from finite input, as when it normalises a constant",
    "Check that its epsilon is above zero and that its type can hold it."};
constexpr Cause kOptimizerDivision = {
    "optimizer_division_by_zero", kUndefined,
    "makes a bad update from a finite gradient, as when its epsilon and second moment are zero",
    "Check that its epsilon is above zero in the weights' type (1e-8 is zero in float16), and keep "
    "the optimizer's state in float32."};
constexpr Cause kExpOverflow = {"exp_overflow", kOverflow, "overflows in an exponential",
                                "Subtract the maximum first, clamp the exponent, or use a fused "
                                "form (softmax, logsumexp, softplus)."};
constexpr Cause kCastOverflow = {
    "cast_overflow", kOverflow, "casts a value to a type that is too narrow for it",
    "Keep this tensor in the wider type, or scale or clamp it before the cast."};
constexpr Cause kHalfOverflow = {
    "fp16_overflow", kOverflow, "overflows float16",
    "Run this operator in float32 or bfloat16, or scale its input down."};
constexpr Cause kWideOverflow = {"overflow", kOverflow, "overflows its type",
                                 "Follow its input upstream to where the values grow, and "
                                 "normalise or clip them there."};
constexpr Cause kUnexplained = {"nonfinite_output", Cause::Family::kUnknown,
                                "is the first operator with a non-finite output",
                                "Look at its inputs at the first bad element."};

using X = OperandValues;

const Cause* WhyLog(X x) { return x[0] == 0 ? &kLogOfZero : &kLogOfNegative; }
const Cause* WhyLog1p(X x) { return WhyLog({x[0] + 1, 0}); }
const Cause* WhyRoot(X x) { return x[0] == 0 ? &kInverseRootOfZero : &kRootOfNegative; }
const Cause* WhyReciprocal(X x) { return x[0] == 0 ? &kDivisionByZero : nullptr; }
const Cause* WhyDomain(X /*x*/) { return &kOutsideDomain; }
const Cause* WhyExp(X /*x*/) { return &kExpOverflow; }
const Cause* WhyCast(X /*x*/) { return &kCastOverflow; }
const Cause* WhyRootSlope(X x) { return x[0] == 0 ? &kSlopeOfRoot : nullptr; }
const Cause* WhyArcSlope(X x) { return std::abs(x[0]) >= 1 ? &kSlopeAtEdge : nullptr; }
const Cause* WhyAcoshSlope(X x) { return x[0] == 0 ? &kSlopeAtEdge : nullptr; }
const Cause* WhySum(X x) { return std::isinf(x[0]) && std::isinf(x[1]) ? &kInfMinusInf : nullptr; }
const Cause* WhyProduct(X x) { return x[0] == 0 || x[1] == 0 ? &kZeroTimesInf : nullptr; }
const Cause* WhyQuotient(X x) {
  if (x[1] != 0) return nullptr;
  return x[0] == 0 ? &kZeroOverZero : &kDivisionByZero;
}
const Cause* WhyPower(X x) {
  if (x[0] < 0 && x[1] != std::floor(x[1])) return &kPowerOfNegative;
  return x[0] == 0 ? &kPowerOfZero : nullptr;
}

// The gradient operators take the forward result (or, for ACos and Asin, its argument) first.
constexpr auto kElementRules = std::to_array<ElementRule>({
    {"log", 1, "log({0})", [](X x) { return std::log(x[0]); }, WhyLog},
    {"log2", 1, "log2({0})", [](X x) { return std::log2(x[0]); }, WhyLog},
    {"log10", 1, "log10({0})", [](X x) { return std::log10(x[0]); }, WhyLog},
    {"log1p", 1, "log1p({0})", [](X x) { return std::log1p(x[0]); }, WhyLog1p},
    {"sqrt", 1, "sqrt({0})", [](X x) { return std::sqrt(x[0]); }, WhyRoot},
    {"rsqrt", 1, "1 / sqrt({0})", [](X x) { return 1 / std::sqrt(x[0]); }, WhyRoot},
    {"reciprocal inv", 1, "1 / {0}", [](X x) { return 1 / x[0]; }, WhyReciprocal},
    {"div realdiv truediv divide itruediv", 2, "{0} / {1}", [](X x) { return x[0] / x[1]; },
     WhyQuotient},
    {"floordiv", 2, "floor({0} / {1})", [](X x) { return std::floor(x[0] / x[1]); }, WhyQuotient},
    {"pow", 2, "power({0}, {1})", [](X x) { return std::pow(x[0], x[1]); }, WhyPower},
    {"acos arccos", 1, "arccos({0})", [](X x) { return std::acos(x[0]); }, WhyDomain},
    {"asin arcsin", 1, "arcsin({0})", [](X x) { return std::asin(x[0]); }, WhyDomain},
    {"acosh arccosh", 1, "arccosh({0})", [](X x) { return std::acosh(x[0]); }, WhyDomain},
    {"atanh arctanh", 1, "arctanh({0})", [](X x) { return std::atanh(x[0]); }, WhyDomain},
    {"logit", 1, "log({0} / (1 - {0}))", [](X x) { return std::log(x[0] / (1 - x[0])); },
     WhyDomain},
    {"exp", 1, "exp({0})", [](X x) { return std::exp(x[0]); }, WhyExp},
    {"expm1", 1, "expm1({0})", [](X x) { return std::expm1(x[0]); }, WhyExp},
    {"sinh", 1, "sinh({0})", [](X x) { return std::sinh(x[0]); }, WhyExp},
    {"cosh", 1, "cosh({0})", [](X x) { return std::cosh(x[0]); }, WhyExp},
    {"cast to half float type typeas", 1, "{0}", [](X x) { return x[0]; }, WhyCast},
    {"add addv2 iadd", 2, "{0} + {1}", [](X x) { return x[0] + x[1]; }, WhySum},
    {"sub isub", 2, "{0} - {1}", [](X x) { return x[0] - x[1]; }, WhySum},
    {"mul imul", 2, "{0} * {1}", [](X x) { return x[0] * x[1]; }, WhyProduct},
    {"square", 1, "square({0})", [](X x) { return x[0] * x[0]; }, nullptr},
    {"sqrtgrad", 2, "{1} / (2 * {0})", [](X x) { return x[1] / (2 * x[0]); }, WhyRootSlope},
    {"rsqrtgrad", 2, "-0.5 * {1} * power({0}, 3)",
     [](X x) { return -0.5 * x[1] * std::pow(x[0], 3); }, nullptr},
    {"reciprocalgrad invgrad", 2, "-1 * {1} * square({0})", [](X x) { return -x[1] * x[0] * x[0]; },
     nullptr},
    {"acosgrad", 2, "-1 * {1} / sqrt(1 - square({0}))",
     [](X x) { return -x[1] / std::sqrt(1 - x[0] * x[0]); }, WhyArcSlope},
    {"asingrad", 2, "{1} / sqrt(1 - square({0}))",
     [](X x) { return x[1] / std::sqrt(1 - x[0] * x[0]); }, WhyArcSlope},
    {"acoshgrad", 2, "{1} / sinh({0})", [](X x) { return x[1] / std::sinh(x[0]); }, WhyAcoshSlope},
    // These cannot fail, and are here so that a bad value can be followed through them.
    {"neg", 1, "negative({0})", [](X x) { return -x[0]; }, nullptr},
    {"abs", 1, "abs({0})", [](X x) { return std::abs(x[0]); }, nullptr},
    {"relu", 1, "maximum({0}, 0)", [](X x) { return std::max(x[0], 0.0); }, nullptr},
    {"maximum", 2, "maximum({0}, {1})", [](X x) { return std::max(x[0], x[1]); }, nullptr},
    {"minimum", 2, "minimum({0}, {1})", [](X x) { return std::min(x[0], x[1]); }, nullptr},
    {"tanh", 1, "tanh({0})", [](X x) { return std::tanh(x[0]); }, nullptr},
    {"sigmoid", 1, "1 / (1 + exp(-({0})))", [](X x) { return 1 / (1 + std::exp(-x[0])); }, nullptr},
});

// Operators that are not element-wise: why they make NaN from finite input of ordinary size.
struct WholeTensorRule {
  std::string_view types;
  const Cause* cause;
};
constexpr auto kWholeTensorRules = std::to_array<WholeTensorRule>({
    {"layernorm batchnorm groupnorm instancenorm rmsnorm l2normalize normalize", &kZeroVariance},
    {"binarycrossentropy kldivloss xlogy", &kLogOfZero},
    {"lpnormgrad l2normalizegrad cdistgrad", &kSlopeOfRoot},
});

// The values that an operand is known to hold. If nothing is known, the usual suspects.
std::vector<double> ProbeValues(const Survey& survey, const Input* input, DType dtype,
                                BadKinds masks) {
  if (input != nullptr && input->literal) return {*input->literal};
  const Summary* summary =
      input != nullptr && input->value ? survey.dump().summary(*input->value) : nullptr;
  if (summary == nullptr) {
    return {
        1, 0, -0.5, 2, 2 * Largest(dtype), (masks & kNegInf) != 0 ? -HUGE_VAL : -Largest(dtype)};
  }
  std::vector<double> values;
  if (summary->min && summary->max) {
    values = {ToDouble(*summary->min), ToDouble(*summary->max)};
    if (summary->zero ? *summary->zero > 0 : values[0] < 0 && values[1] > 0) values.push_back(0);
  }
  if (summary->has_pos_inf) values.push_back(HUGE_VAL);
  if (summary->has_neg_inf) values.push_back(-HUGE_VAL);
  return values;
}

// An undefined result wins over an overflow, since extremes of two operands need not meet.
const Cause* ProbeRule(const Survey& survey, const ElementRule& rule, std::span<const Input> inputs,
                       DType dtype, BadKinds made, BadKinds masks) {
  const auto probes = [&](size_t position) {
    if (position >= rule.arity) return std::vector<double>{0};
    return ProbeValues(survey, position < inputs.size() ? &inputs[position] : nullptr, dtype,
                       masks);
  };
  const Cause* overflow = nullptr;
  for (const double first : probes(0)) {
    for (const double second : probes(1)) {
      const Cause* cause = ExplainElement(rule, {first, second}, dtype);
      const bool gives_nan = std::isnan(rule.compute({first, second}));
      if (cause == nullptr || (made & (gives_nan ? kNaN : kPosInf | kNegInf)) == 0) continue;
      if (cause == &kInfiniteConstant) continue;
      if (cause->family == kUndefined) return cause;
      overflow = cause;
    }
  }
  return overflow;
}

}  // namespace

const ElementRule* FindElementRule(std::string_view type) {
  const std::string name = CanonicalType(type);
  const auto rule = std::find_if(kElementRules.begin(), kElementRules.end(),
                                 [&](const ElementRule& row) { return IsAmong(name, row.types); });
  return rule == kElementRules.end() ? nullptr : &*rule;
}

const Cause& OverflowCause(DType dtype) {
  return dtype == DType::kF16 ? kHalfOverflow : kWideOverflow;
}

const Cause* ExplainElement(const ElementRule& rule, OperandValues x, DType dtype) {
  const double result = rule.compute(x);
  if (std::abs(result) <= Largest(dtype)) return nullptr;
  if (!std::isnan(result) && (std::isinf(x[0]) || std::isinf(x[1]))) return &kInfiniteConstant;
  const Cause* cause = rule.explain != nullptr ? rule.explain(x) : nullptr;
  return cause != nullptr ? cause : &OverflowCause(dtype);
}

const Cause& ExplainFromStatistics(const Survey& survey, DumpNodeId node, TensorId output,
                                   BadKinds made, BadKinds masks) {
  const DType dtype = survey.dump().facts(output)->dtype;
  const std::string_view type = survey.node(node).type;
  const std::vector<Input> inputs = survey.InputsOf(node, survey.dump().StepOf(output));
  if (const ElementRule* rule = FindElementRule(type)) {
    if (const Cause* cause = ProbeRule(survey, *rule, inputs, dtype, made, masks)) return *cause;
  }
  BadKinds given = 0;
  double largest = 0;
  for (const Input& input : inputs) {
    if (input.value) given |= survey.Kinds(*input.value);
    largest = std::max(largest, survey.Magnitude(input.value).value_or(0));
  }
  const Traits& traits = survey.flow().traits(node);
  const bool made_nan = (made & kNaN) != 0;
  if (traits.is_softmax && made_nan && (given == kNegInf || inputs.empty())) return kFullyMaskedRow;
  if (given != 0) return kInfiniteConstant;
  if (largest > std::sqrt(Largest(dtype))) return OverflowCause(dtype);
  if (traits.is_optimizer && made_nan) return kOptimizerDivision;
  for (const WholeTensorRule& rule : kWholeTensorRules) {
    if (IsAmong(CanonicalType(type), rule.types)) return *rule.cause;
  }
  // Sums and products of float16 pass the limit without any one operand being large.
  return !made_nan && dtype == DType::kF16 &&
                 (traits.keeps_neg_inf || traits.is_gradient || traits.is_layer ||
                  traits.is_collective)
             ? kHalfOverflow
             : kUnexplained;
}

}  // namespace dumplens::diagnose
