#include "core/watch/recommended.h"

#include <algorithm>

#include "core/base/text.h"

namespace dumplens::watch {
namespace {

struct Recommendation {
  std::string_view condition;
  std::vector<Parameter> parameters = {};
  std::vector<std::string> types = {};  // For an activation; the first names the watchpoint.
};

std::vector<Parameter> ShareInRange(std::string threshold, double percent, double start,
                                    double end) {
  return {{std::move(threshold), percent},
          {std::string(kRangeStart), start},
          {std::string(kRangeEnd), end}};
}

std::vector<Recommendation> Recommendations() {
  // Beyond tanh(8.8) and sigmoid(16.2), float32 no longer tells the output from its limit.
  constexpr double kTanhLimit = 0.9999999545590812;
  constexpr double kSigmoidLow = 9.21359998566181e-08, kSigmoidHigh = 0.9999999078640001;
  return {
      {"weight_initialization", {{"zero_percentage_ge", 100}}},
      {"weight_change_too_large", {{"abs_mean_update_ratio_gt", 1}}},
      {"gradient_vanishing", {{"abs_mean_lt", 1e-9}}},
      {"operator_overflow"},
      {"tensor_overflow"},
      {"tensor_all_zero", {{"zero_percentage_ge", 100}}},
      {"activation_range",
       ShareInRange("range_percentage_lt", 0.1, -kTanhLimit, kTanhLimit),
       {"Tanh"}},
      {"activation_range",
       ShareInRange("range_percentage_lt", 0.1, kSigmoidLow, kSigmoidHigh),
       {"Sigmoid"}},
      {"activation_range", ShareInRange("range_percentage_gt", 99.9, -1, 0), {"ReLU", "ReLUV2"}},
  };
}

bool MayRecordOverflows(const Dump& dump) {
  return std::any_of(dump.ranks().begin(), dump.ranks().end(), [](const auto& entry) {
    const RankInfo& info = entry.second.info;
    return info.has_overflow_records || info.device_target.empty() ||
           EqualsIgnoringCase(info.device_target, "Ascend");
  });
}

}  // namespace

std::vector<Watchpoint> Recommended(const Dump& dump) {
  std::vector<Watchpoint> watchpoints;
  for (Recommendation& entry : Recommendations()) {
    const Condition& condition = *FindCondition(entry.condition).value();
    if (condition.test == Test::kOperatorOverflow && !MayRecordOverflows(dump)) continue;
    const std::string prefix = entry.types.empty() ? "" : Lower(entry.types.front()) + "_";
    NodeRule nodes = DefaultNodes(condition);
    nodes.types = std::move(entry.types);
    watchpoints.push_back({0,
                           fmt::format("recommend_{}{}_watchpoint", prefix, condition.id),
                           Criterion::Make(condition, std::move(entry.parameters)).value(),
                           {std::move(nodes)}});
  }
  return watchpoints;
}

}  // namespace dumplens::watch
