#include "core/diagnose/weight_history.h"

#include <algorithm>

#include "core/diagnose/trends.h"

namespace dumplens::diagnose {

std::vector<WeightHistory> WeightHistories(const Survey& survey, ProgramId program,
                                           std::span<const int64_t> steps) {
  const Dump& dump = survey.dump();
  std::vector<WeightHistory> histories;
  for (const DumpNodeId node : survey.roles().of(program).weights) {
    std::optional<WeightHistory> history;
    const Summary* last = nullptr;
    for (const int64_t step : steps) {
      const auto tensor = survey.Output(node, step);
      if (!tensor || dump.summary(*tensor) == nullptr) continue;
      if (!history) history = WeightHistory{node, *tensor};
      auto update = UpdateOf(dump, *tensor);
      if (!update && last != nullptr) {
        // Across a gap the size of a change means nothing, but its absence does.
        update = Update{UpdateFromStatistics(*dump.summary(*tensor), *last).changed, false,
                        std::nullopt};
      }
      last = dump.summary(*tensor);
      if (!update) continue;
      ++history->compared;
      history->changed |= update->changed;
      history->is_exact &= update->is_exact || dump.HasValues(*tensor);
      history->largest_ratio = std::max(history->largest_ratio, update->ratio.value_or(0));
    }
    if (history) histories.push_back(*history);
  }
  return histories;
}

}  // namespace dumplens::diagnose
