#include "core/diagnose/rules.h"

#include <algorithm>

namespace dumplens::diagnose {

std::optional<Input> OptimizerInput(const Survey& survey, DumpNodeId optimizer, int64_t step,
                                    std::optional<uint32_t> Traits::*operand) {
  const auto position = survey.flow().traits(optimizer).*operand;
  const auto [first, end] = survey.dump().TensorsOf(optimizer, step);
  if (!position || first == end) return std::nullopt;
  const std::vector<Input> inputs = survey.InputsOf(optimizer, step);
  return *position < inputs.size() ? std::optional(inputs[*position]) : std::nullopt;
}

std::optional<TensorId> LearningRate(const Survey& survey, ProgramId program, int64_t step) {
  const ProgramRoles& roles = survey.roles().of(program);
  const auto is_scalar = [&](std::optional<TensorId> id) {
    return survey.ScalarValue(id).has_value();
  };
  if (!roles.optimizers.empty()) {
    if (const auto rate =
            OptimizerInput(survey, roles.optimizers.front(), step, &Traits::rate_operand)) {
      // The schedule's output names the cause better than the optimizer's copy of it.
      if (survey.ScalarValue(rate->produced) == survey.ScalarValue(rate->value) &&
          is_scalar(rate->produced) && !survey.flow().IsState(*rate->producer)) {
        return rate->produced;
      }
      if (is_scalar(rate->value) && rate->value != rate->produced) return rate->value;
    }
  }
  for (const DumpNodeId node : roles.state) {
    if (!IsLearningRateName(survey.node(node).name)) continue;
    if (is_scalar(survey.Output(node, step))) return survey.Output(node, step);
    for (const DumpNodeId lookup : survey.flow().Consumers(node)) {
      if (is_scalar(survey.Output(lookup, step))) return survey.Output(lookup, step);
    }
    // Without edges, the schedule is looked up just before the first update.
    if (roles.has_edges || roles.optimizers.empty() || roles.optimizers.front() == 0) continue;
    const DumpNodeId before = roles.optimizers.front() - 1;
    if (survey.flow().traits(before).is_lookup && is_scalar(survey.Output(before, step)))
      return survey.Output(before, step);
  }
  return std::nullopt;
}

bool IsReported(const Results& results, const Finding& finding) {
  return std::any_of(results.findings.begin(), results.findings.end(), [&](const Finding& other) {
    return other.kind == finding.kind && other.place.node == finding.place.node;
  });
}

}  // namespace dumplens::diagnose
