#include "core/diagnose/trends.h"

#include <algorithm>
#include <cmath>

namespace dumplens::diagnose {

Update UpdateFromStatistics(const Summary& now, const Summary& before) {
  Update update;
  update.changed = now.min != before.min || now.max != before.max || now.mean != before.mean ||
                   now.l2 != before.l2 || now.HasNonFinite() != before.HasNonFinite();
  const double magnitude = before.MaxMagnitude().value_or(0);
  if (magnitude == 0 || !now.min || !now.max || !before.min || !before.max) return update;
  update.ratio = std::max(std::abs(ToDouble(*now.min) - ToDouble(*before.min)),
                          std::abs(ToDouble(*now.max) - ToDouble(*before.max))) /
                 magnitude;
  return update;
}

std::optional<Update> UpdateOf(const Dump& dump, TensorId weight) {
  const auto previous = JustBefore(dump, weight);
  const Summary* now = dump.summary(weight);
  const Summary* before = previous ? dump.summary(*previous) : nullptr;
  if (now == nullptr || before == nullptr || now->count != before->count) return std::nullopt;
  Update update = UpdateFromStatistics(*now, *before);
  if (const auto& change = dump.facts(weight)->change) {
    update = {change->changed > 0, true, std::nullopt};
    if (before->l2.value_or(0) > 0) update.ratio = std::sqrt(change->square_sum) / *before->l2;
  }
  if (now->HasNonFinite() || before->HasNonFinite()) update.ratio.reset();
  return update;
}

std::vector<TensorId> AcrossSteps(const Dump& dump, TensorId tensor, size_t limit) {
  if (dump.StepOf(tensor) == kConstantStep) return {tensor};
  const TensorRecord& record = dump.tensors()[tensor];
  std::vector<TensorId> all;
  for (const RunId run : dump.ProgramOf(tensor).runs) {
    const auto found = dump.FindTensor(record.node, dump.runs()[run].step, record.io, record.slot);
    if (found) all.push_back(*found);
  }
  if (all.size() <= limit) return all;
  // What led up to a step says more than what followed it.
  const auto position =
      static_cast<size_t>(std::find(all.begin(), all.end(), tensor) - all.begin());
  const size_t end = std::clamp(position + 1 + limit / 4, limit, all.size());
  return {all.begin() + static_cast<ptrdiff_t>(end - limit),
          all.begin() + static_cast<ptrdiff_t>(end)};
}

Series MagnitudeSeries(const Dump& dump, TensorId tensor, std::string label) {
  Series series;
  series.label = std::move(label);
  for (const TensorId id : AcrossSteps(dump, tensor, kMaxSeriesPoints)) {
    if (const Summary* summary = dump.summary(id)) {
      series.points.push_back({dump.StepOf(id), summary->MaxMagnitude(), summary->HasNonFinite()});
    }
  }
  return series;
}

}  // namespace dumplens::diagnose
