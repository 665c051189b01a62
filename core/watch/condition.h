#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "core/base/result.h"
#include "core/graph/category.h"

namespace dumplens::watch {

// MindSpore's numbers for what its checking engine evaluates; they are also used on the wire.
enum class Test : uint8_t {
  kNan,
  kInf,
  kOperatorOverflow,
  kMaxGt,
  kMaxLt,
  kMinGt,
  kMinLt,
  kMaxMinGt,
  kMaxMinLt,
  kMeanGt,
  kMeanLt,
  kSdGt,
  kSdLt,
  kNonFinite,
  kInitialization,
  kTooLarge,
  kTooSmall,
  kAllZero,
  kChangeTooLarge,
  kChangeTooSmall,
  kNotChanged,
  kRange,
};

// The figure that a threshold is compared with.
enum class Quantity : uint8_t {
  kNone,  // The parameter is no threshold: a range end, a tolerance.
  kMax,
  kMin,
  kMaxMinusMin,
  kMean,
  kAbsMean,
  kSampleDeviation,
  kZeroPercentage,
  kRangePercentage,
  kUpdateRatio,
};

enum class Comparison : uint8_t { kGreater, kLess, kAtLeast };

// The values that a parameter may take.
enum class Domain : uint8_t { kFinite, kNotNegative, kPositive, kPercent, kBool };

struct ParameterSpec {
  // MindInsight's CHECK_PARAM and SUPPORT_PARAM, and those that it sends without showing them.
  enum class Role : uint8_t { kCheck, kSupport, kHidden };

  std::string_view name;
  Role role = Role::kCheck;
  Domain domain = Domain::kFinite;
  Quantity quantity = Quantity::kNone;
  Comparison comparison = Comparison::kGreater;
  std::optional<double> default_value;
};

inline constexpr size_t kMaxParameters = 6;
inline constexpr std::string_view kRangeStart = "range_start_inclusive";
inline constexpr std::string_view kRangeEnd = "range_end_inclusive";

struct Condition {
  std::string_view id;
  std::string_view abbreviation;  // Empty for the engine's own conditions.
  Test test;
  graph::Category target;                 // What it watches unless told otherwise.
  std::vector<ParameterSpec> parameters;  // In the order that the engine expects.
  std::string_view description;
  std::string_view advice;  // What to try after a hit.

  // One of the 17 that MindInsight offers.
  bool IsOffered() const { return !abbreviation.empty(); }
  bool NeedsPrevious() const { return test >= Test::kChangeTooLarge && test <= Test::kNotChanged; }
};

// The offered conditions by id, then the engine's own.
std::span<const Condition> Conditions();

// By id, by engine name or by engine number, in any case. The error lists what would be valid.
Result<const Condition*> FindCondition(std::string_view name);

// "tensor_general_overflow", "min_lt".
std::string_view EngineName(Test test);

// "a number from 0 to 100".
std::string_view Describe(Domain domain);

}  // namespace dumplens::watch
