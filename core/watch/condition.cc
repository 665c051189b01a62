#include "core/watch/condition.h"

#include <algorithm>
#include <array>

#include "core/base/text.h"

namespace dumplens::watch {
namespace {

using graph::Category;
using Role = ParameterSpec::Role;

ParameterSpec Above(std::string_view name, Quantity quantity, Domain domain = Domain::kFinite,
                    std::optional<double> default_value = std::nullopt) {
  return {name, Role::kCheck, domain, quantity, Comparison::kGreater, default_value};
}

ParameterSpec Below(std::string_view name, Quantity quantity, Domain domain = Domain::kFinite,
                    std::optional<double> default_value = std::nullopt) {
  return {name, Role::kCheck, domain, quantity, Comparison::kLess, default_value};
}

ParameterSpec Setting(std::string_view name, Role role, Domain domain,
                      std::optional<double> default_value = std::nullopt) {
  return {name, role, domain, Quantity::kNone, Comparison::kGreater, default_value};
}

std::vector<ParameterSpec> ParametersOf(Test test) {
  const std::string_view own = EngineName(test);
  const ParameterSpec zeros = {"zero_percentage_ge",      Role::kCheck,         Domain::kPercent,
                               Quantity::kZeroPercentage, Comparison::kAtLeast, 100};
  const ParameterSpec epsilon = Setting("epsilon", Role::kHidden, Domain::kFinite, 1e-9);
  switch (test) {
    case Test::kNan:
    case Test::kInf:
    case Test::kOperatorOverflow:
    case Test::kNonFinite:
      return {};
    case Test::kMaxGt:
      return {Above(own, Quantity::kMax)};
    case Test::kMaxLt:
      return {Below(own, Quantity::kMax)};
    case Test::kMinGt:
      return {Above(own, Quantity::kMin)};
    case Test::kMinLt:
      return {Below(own, Quantity::kMin)};
    case Test::kMaxMinGt:
      return {Above(own, Quantity::kMaxMinusMin, Domain::kNotNegative)};
    case Test::kMaxMinLt:
      return {Below(own, Quantity::kMaxMinusMin, Domain::kPositive)};
    case Test::kMeanGt:
      return {Above(own, Quantity::kMean)};
    case Test::kMeanLt:
      return {Below(own, Quantity::kMean)};
    case Test::kSdGt:
      return {Above(own, Quantity::kSampleDeviation, Domain::kNotNegative)};
    case Test::kSdLt:
      return {Below(own, Quantity::kSampleDeviation, Domain::kNotNegative)};
    case Test::kInitialization:
      return {zeros, Above("max_gt", Quantity::kMax), Below("min_lt", Quantity::kMin)};
    case Test::kTooLarge:
      return {Above("abs_mean_gt", Quantity::kAbsMean, Domain::kNotNegative),
              Above("max_gt", Quantity::kMax), Above("min_gt", Quantity::kMin),
              Above("mean_gt", Quantity::kMean)};
    case Test::kTooSmall:
      return {Below("abs_mean_lt", Quantity::kAbsMean, Domain::kNotNegative),
              Below("max_lt", Quantity::kMax), Below("min_lt", Quantity::kMin),
              Below("mean_lt", Quantity::kMean)};
    case Test::kAllZero:
      return {zeros};
    case Test::kChangeTooLarge:
      return {Above("abs_mean_update_ratio_gt", Quantity::kUpdateRatio, Domain::kNotNegative, 0.1),
              epsilon};
    case Test::kChangeTooSmall:
      return {Below("abs_mean_update_ratio_lt", Quantity::kUpdateRatio, Domain::kNotNegative, 1e-4),
              epsilon};
    case Test::kNotChanged:
      return {Setting("rtol", Role::kCheck, Domain::kNotNegative, 1e-5),
              Setting("atol", Role::kHidden, Domain::kFinite, 1e-8),
              Setting("equal_nan", Role::kHidden, Domain::kBool, 0)};
    case Test::kRange:
      return {Setting(kRangeStart, Role::kSupport, Domain::kFinite),
              Setting(kRangeEnd, Role::kSupport, Domain::kFinite),
              Below("range_percentage_lt", Quantity::kRangePercentage, Domain::kPercent),
              Above("range_percentage_gt", Quantity::kRangePercentage, Domain::kPercent),
              Below("max_min_lt", Quantity::kMaxMinusMin, Domain::kPositive),
              Above("max_min_gt", Quantity::kMaxMinusMin, Domain::kNotNegative)};
  }
  return {};
}

Condition Offered(std::string_view id, std::string_view abbreviation, Test test, Category target,
                  std::string_view description, std::string_view advice) {
  return {id, abbreviation, test, target, ParametersOf(test), description, advice};
}

std::vector<Condition> OfferedConditions() {
  return {
      Offered("activation_range", "AR", Test::kRange, Category::kActivation,
              "An activation's outputs crowd into a range, or stay out of it",
              "The activation may be saturated or dead. Look at its input, normalise that, or "
              "change the initial weights of the layer before."),
      Offered("gradient_exploding", "GE", Test::kNonFinite, Category::kGradient,
              "A gradient holds NaN or an infinity",
              "Go to the first hit of the step. Lower the loss scale or the learning rate, or clip "
              "the gradients."),
      Offered("gradient_too_large", "GL", Test::kTooLarge, Category::kGradient,
              "A gradient is above a threshold",
              "Allow for the loss scale, then look for an outlier in the batch. Clip the gradients "
              "or lower the learning rate."),
      Offered("gradient_vanishing", "GV", Test::kTooSmall, Category::kGradient,
              "A gradient is below a threshold",
              "Look for a saturated or dead activation nearer the loss. In float16, raise the loss "
              "scale."),
      Offered("operator_overflow", "OO", Test::kOperatorOverflow, Category::kTensor,
              "The Ascend device recorded an overflow in an operator",
              "Look for inputs near the limit of their type. Run the operator in float32 or lower "
              "the loss scale."),
      Offered("tensor_all_zero", "TZ", Test::kAllZero, Category::kTensor,
              "All of a tensor, or a given share of it, is zero",
              "Follow the zeros back to the first operator with a non-zero input. Biases and "
              "optimizer state often start at zero on purpose."),
      Offered("tensor_overflow", "TO", Test::kNonFinite, Category::kTensor,
              "A tensor holds NaN or an infinity",
              "Later hits usually follow from the first. Look at its inputs for a zero under a "
              "division or a logarithm, or for values near the limit of their type."),
      Offered("tensor_range", "TR", Test::kRange, Category::kTensor,
              "A tensor's values crowd into a range, stay out of it, or spread too much or little",
              "Compare the tensor with its inputs and with earlier steps to see where the spread "
              "changes."),
      Offered("tensor_too_large", "TL", Test::kTooLarge, Category::kTensor,
              "A tensor is above a threshold",
              "See whether it grew over the steps or jumped, and follow the large values back to "
              "the input or weight that they come from."),
      Offered("tensor_too_small", "TS", Test::kTooSmall, Category::kTensor,
              "A tensor is below a threshold",
              "Look for underflow in a narrow type, and follow the small values back to the input "
              "or weight that they come from."),
      Offered("weight_change_too_large", "WCL", Test::kChangeTooLarge, Category::kWeight,
              "A weight changed too much in one step, relative to its size",
              "See whether the learning rate or the gradient jumped. A bias that starts near zero "
              "changes by a large share at first, which is harmless."),
      Offered("weight_change_too_small", "WCS", Test::kChangeTooSmall, Category::kWeight,
              "A weight changed too little in one step, relative to its size",
              "The learning rate may be too low, or the gradient may vanish before this layer."),
      Offered("weight_initialization", "WI", Test::kInitialization, Category::kWeight,
              "A weight starts out all zero or outside given bounds",
              "Check the layer's initializer and that the checkpoint was loaded. Zero is a usual "
              "start for a bias."),
      Offered("weight_not_changed", "WNC", Test::kNotChanged, Category::kWeight,
              "A weight is the same as in the step before",
              "Unless it is frozen on purpose, check that the optimizer was given this weight and "
              "that its gradient is not zero."),
      Offered("weight_overflow", "WO", Test::kNonFinite, Category::kWeight,
              "A weight holds NaN or an infinity",
              "Look at its gradient in the same step, and resume from a checkpoint before that "
              "step."),
      Offered("weight_too_large", "WL", Test::kTooLarge, Category::kWeight,
              "A weight is above a threshold",
              "Lower the learning rate or add weight decay. If it starts large, check its "
              "initializer."),
      Offered("weight_too_small", "WS", Test::kTooSmall, Category::kWeight,
              "A weight is below a threshold",
              "Weight decay may be too strong. If it starts small, check its initializer."),
  };
}

constexpr size_t kTestCount = static_cast<size_t>(Test::kRange) + 1;

// Every test that no offered condition is named after can be asked for by its engine name.
std::vector<Condition> AllConditions() {
  std::vector<Condition> all = OfferedConditions();
  for (size_t number = 0; number < kTestCount; ++number) {
    const auto test = static_cast<Test>(number);
    const std::string_view name = EngineName(test);
    if (std::any_of(all.begin(), all.end(), [&](const Condition& c) { return c.id == name; })) {
      continue;
    }
    all.push_back({name, "", test, Category::kTensor, ParametersOf(test),
                   "A test of MindSpore's checking engine, on any tensor", ""});
  }
  return all;
}

}  // namespace

std::span<const Condition> Conditions() {
  static const std::vector<Condition> kConditions = AllConditions();
  return kConditions;
}

Result<const Condition*> FindCondition(std::string_view name) {
  const std::optional<uint64_t> number = ParseUnsigned(name);
  const std::string_view id =
      number && *number < kTestCount ? EngineName(static_cast<Test>(*number)) : name;
  std::string valid;
  for (const Condition& condition : Conditions()) {
    if (EqualsIgnoringCase(condition.id, id)) return &condition;
    valid += fmt::format("{}, ", condition.id);
  }
  return Fail(Code::kInvalidArgument, "unknown condition \"{}\"; use {}or a number from 0 to {}",
              name, valid, kTestCount - 1);
}

std::string_view EngineName(Test test) {
  static constexpr std::array<std::string_view, kTestCount> kNames = {"nan",
                                                                      "inf",
                                                                      "overflow",
                                                                      "max_gt",
                                                                      "max_lt",
                                                                      "min_gt",
                                                                      "min_lt",
                                                                      "max_min_gt",
                                                                      "max_min_lt",
                                                                      "mean_gt",
                                                                      "mean_lt",
                                                                      "sd_gt",
                                                                      "sd_lt",
                                                                      "tensor_general_overflow",
                                                                      "tensor_initialization",
                                                                      "tensor_too_large",
                                                                      "tensor_too_small",
                                                                      "tensor_all_zero",
                                                                      "tensor_change_too_large",
                                                                      "tensor_change_too_small",
                                                                      "tensor_not_changed",
                                                                      "tensor_range"};
  return kNames[static_cast<size_t>(test)];
}

std::string_view Describe(Domain domain) {
  switch (domain) {
    case Domain::kFinite:
      return "a finite number";
    case Domain::kNotNegative:
      return "a finite number, 0 or more";
    case Domain::kPositive:
      return "a finite number above 0";
    case Domain::kPercent:
      return "a percentage from 0 to 100";
    case Domain::kBool:
      return "true or false";
  }
  return "";
}

}  // namespace dumplens::watch
