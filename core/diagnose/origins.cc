#include "core/diagnose/origins.h"

#include "core/diagnose/origin_judge.h"
#include "core/diagnose/origin_tracer.h"

namespace dumplens::diagnose {

OriginId Trace::RootOf(OriginId id) const {
  while (const auto next = origins_[id].folded_into) id = *next;
  return id;
}

std::optional<OriginId> Trace::OriginOf(std::optional<TensorId> tensor) const {
  if (!tensor || taints_.empty() || taints_[*tensor].origin == kNone) return std::nullopt;
  return RootOf(taints_[*tensor].origin);
}

std::optional<TensorId> Trace::ParentOf(TensorId tensor) const {
  if (taints_.empty() || taints_[tensor].parent == kNone) return std::nullopt;
  return taints_[tensor].parent;
}

void Trace::Mark(TensorId tensor, OriginId origin, std::optional<TensorId> parent) {
  taints_.resize(tensor_count_);
  if (taints_[tensor].origin != kNone) return;
  taints_[tensor] = {origin, parent == tensor ? kNone : parent.value_or(kNone)};
  ++origins_[RootOf(origin)].tensor_count;
}

void Trace::Fold(OriginId result, OriginId cause) {
  const OriginId root = RootOf(cause);
  if (root == result) return;
  Origin& from = origins_[result];
  Origin& into = origins_[root];
  from.folded_into = root;
  into.tensor_count += from.tensor_count;
  into.escapes |= from.escapes;
  for (const auto reached : {&Origin::loss, &Origin::weight, &Origin::first_nan}) {
    if (!(into.*reached)) into.*reached = from.*reached;
  }
}

Trace TraceOrigins(const Survey& survey) {
  Trace trace(survey.dump().tensors().size());
  OriginTracer tracer(survey, trace);
  OriginJudge judge(survey, trace);
  const std::span<const RunId> runs = survey.runs();
  const auto step_of = [&](size_t index) { return survey.dump().runs()[runs[index]].step; };
  for (size_t first = 0, end = 0; first < runs.size(); first = end) {
    const auto first_new = static_cast<OriginId>(trace.origins().size());
    for (end = first; end < runs.size() && step_of(end) == step_of(first); ++end) {
      tracer.TraceRun(runs[end]);
    }
    judge.JudgeStep(runs.subspan(first, end - first), first_new);
    tracer.LearnOutcomes(first_new);
  }
  return trace;
}

}  // namespace dumplens::diagnose
