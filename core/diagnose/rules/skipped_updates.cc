// Dynamic loss scaling lets the gradients overflow now and then, discards that update and lowers
// the scale. That is a fault only if it goes on without end.
#include <algorithm>
#include <map>

#include "core/base/text.h"
#include "core/diagnose/origin_findings.h"
#include "core/diagnose/rules.h"
#include "core/diagnose/trends.h"

namespace dumplens::diagnose {
namespace {

std::optional<TensorId> LossScaleAfter(const Survey& survey, const Origin& origin) {
  const auto node = survey.RolesAround(origin.node).loss_scale;
  return node ? survey.Output(*node, origin.step) : std::nullopt;
}

Finding DescribeSkips(const Survey& survey, const std::map<int64_t, const Origin*>& skips) {
  const Origin& first = *skips.begin()->second;
  Finding finding = FindingAt(survey.dump(), first.tensor, Severity::kNote, "skipped_update");
  finding.summary = fmt::format(
      "The scaled gradients overflow in {}, first in {}, and the update is skipped, as loss "
      "scaling intends.",
      Counted(skips.size(), "step"), Where(finding));
  if (const auto scale = LossScaleAfter(survey, first)) {
    finding.evidence.trends.push_back(MagnitudeSeries(survey.dump(), *scale, "Loss scale"));
  }
  return finding;
}

}  // namespace

bool ReportSkippedUpdates(const Survey& survey, const Trace& trace, Results& results) {
  std::map<int64_t, const Origin*> skips;
  for (const Origin& origin : trace.origins()) {
    if (!origin.folded_into && origin.outcome == Origin::Outcome::kSkipped) {
      skips.try_emplace(origin.step, &origin);
    }
  }
  if (skips.empty()) return true;
  Finding finding = DescribeSkips(survey, skips);

  const std::vector<int64_t> steps =
      survey.StepsOf(survey.node(skips.begin()->second->node).program);
  const auto last_update = std::find_if(steps.rbegin(), steps.rend(),
                                        [&](int64_t step) { return !skips.contains(step); });
  const auto streak = static_cast<size_t>(last_update - steps.rbegin());
  if (static_cast<double>(streak) < survey.thresholds().skipped_steps) {
    results.findings.push_back(std::move(finding));
    return true;
  }

  const Origin& start = *skips.at(steps[steps.size() - streak]);
  const auto first_scale = survey.ScalarValue(LossScaleAfter(survey, start));
  const auto last_scale = survey.ScalarValue(LossScaleAfter(survey, *skips.at(steps.back())));
  // Training starts from a very high scale, which may take many halvings to come down.
  const bool may_recover =
      !first_scale || !last_scale || (*last_scale<*first_scale&& * last_scale> 1);
  std::vector<Series> trends = std::move(finding.evidence.trends);
  finding =
      DescribeOrigin(survey, trace, static_cast<OriginId>(&start - trace.origins().data()), true);
  finding.evidence.trends.insert(finding.evidence.trends.begin(), trends.begin(), trends.end());
  finding.kind = "loss_scaling_stuck";
  finding.severity = may_recover ? Severity::kWarning : Severity::kFault;
  finding.summary = fmt::format(
      "The last {} all skipped, starting with an overflow in {}, {}.",
      Counted(streak, "update") + (streak == 1 ? " was" : " were"), Where(finding),
      may_recover ? "and the dump ends before loss scaling can recover"
                  : fmt::format("and the loss scale is stuck at {}", Brief(*last_scale)));
  finding.evidence.suggestion =
      "Let the loss scale fall further. If the overflow stays at any scale, run this operator in "
      "float32.";
  if (may_recover) finding.evidence.dump_next = "Dump later steps, to see whether updates resume.";
  results.findings.push_back(std::move(finding));
  return !may_recover;
}

}  // namespace dumplens::diagnose
