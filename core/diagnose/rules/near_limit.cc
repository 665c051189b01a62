#include <set>

#include "core/base/text.h"
#include "core/diagnose/rules.h"
#include "core/diagnose/trends.h"

namespace dumplens::diagnose {
namespace {

// The share of its type's range that a tensor uses. A large negative number in an operator that
// handles masks is taken to be one.
double ShareOfLimit(const Survey& survey, TensorId id) {
  const Summary* summary = survey.dump().summary(id);
  if (summary == nullptr || !summary->max || summary->HasNonFinite()) return 0;
  const DType dtype = survey.dump().facts(id)->dtype;
  // Eight-bit floats are scaled to fill their range.
  if (!IsFloat(dtype) || ElementBytes(dtype) < 2) return 0;
  const Traits& traits = survey.flow().traits(survey.NodeOf(id));
  const double extreme =
      traits.carries_mask ? ToDouble(*summary->max) : summary->MaxMagnitude().value_or(0);
  return extreme / Largest(dtype);
}

}  // namespace

void FindValuesNearLimit(const Survey& survey, int64_t end_step, Results& results) {
  const Dump& dump = survey.dump();
  results.checks.push_back(
      {"near_limit", Check::Status::kRan, "Compared each output's range with its type's."});
  std::optional<TensorId> worst;
  double worst_share = survey.thresholds().near_limit;
  std::set<DumpNodeId> nodes;
  for (const RunId run_id : survey.runs()) {
    const Run& run = dump.runs()[run_id];
    if (run.step >= end_step) break;
    // A dynamic loss scale keeps the gradients near the limit on purpose.
    const bool is_scaled = survey.roles().of(run.program).checks_overflow;
    for (TensorId id = run.first_tensor; id < run.end_tensor; ++id) {
      const DumpNodeId node = survey.NodeOf(id);
      if (dump.tensors()[id].io == Io::kInput ||
          survey.node(node).kind != graph::NodeKind::kOperator ||
          (is_scaled && !survey.roles().IsForward(node))) {
        continue;
      }
      const double share = ShareOfLimit(survey, id);
      if (share > survey.thresholds().near_limit) nodes.insert(node);
      if (share > worst_share) {
        worst = id;
        worst_share = share;
      }
    }
  }
  if (!worst) return;
  const DType dtype = dump.facts(*worst)->dtype;
  Finding finding = FindingAt(dump, *worst, Severity::kWarning, "near_limit");
  finding.summary =
      fmt::format("{} reaches {}, which is {:.0f}% of the largest {}.", Where(finding),
                  Brief(worst_share * Largest(dtype)), 100 * worst_share, Name(dtype));
  finding.evidence.trends.push_back(MagnitudeSeries(dump, *worst, "Largest finite magnitude"));
  finding.evidence.trends.back().limit = Largest(dtype);
  finding.evidence.suggestion = OverflowCause(dtype).suggestion;
  if (nodes.size() > 1) {
    finding.evidence.consequences.push_back(Counted(nodes.size() - 1, "other operator") +
                                            " near the limit");
  }
  results.findings.push_back(std::move(finding));
}

}  // namespace dumplens::diagnose
