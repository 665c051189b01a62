#include "core/diagnose/weight_history.h"

#include <algorithm>

#include "core/diagnose/trends.h"

namespace dumplens::diagnose {

namespace {

std::optional<DumpNodeId> OptimizerOf(const Survey& survey, TensorId weight) {
  const DumpNodeId node = survey.NodeOf(weight);
  if (survey.flow().traits(node).is_optimizer) return node;
  if (survey.flow().HasEdges(node)) return survey.flow().WriterOf(node);
  // An optimizer returns the weight as it is saved.
  const auto twin =
      survey.RolesAround(node).optimizers.empty() ? std::nullopt : survey.FindTwin(weight);
  const bool is_update = twin && survey.flow().traits(survey.NodeOf(*twin)).is_optimizer;
  return is_update ? std::optional(survey.NodeOf(*twin)) : std::nullopt;
}

}  // namespace

const std::vector<DumpNodeId>& TrackedWeights(const Survey& survey, ProgramId program) {
  const ProgramRoles& roles = survey.roles().of(program);
  return roles.weights.empty() ? roles.optimizers : roles.weights;
}

std::vector<WeightHistory> WeightHistories(const Survey& survey, ProgramId program,
                                           std::span<const int64_t> steps) {
  const Dump& dump = survey.dump();
  std::vector<WeightHistory> histories;
  for (const DumpNodeId node : TrackedWeights(survey, program)) {
    std::optional<WeightHistory> history;
    const Summary* last = nullptr;
    for (const int64_t step : steps) {
      const auto tensor = survey.Output(node, step);
      if (!tensor || dump.summary(*tensor) == nullptr) continue;
      if (!history) history = WeightHistory{node, *tensor};
      if (!history->optimizer) history->optimizer = OptimizerOf(survey, *tensor);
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
