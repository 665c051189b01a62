// A share of zeros is no signal, since healthy layers are mostly zero too. Only a whole output is.
#include <algorithm>

#include "core/base/text.h"
#include "core/diagnose/rules.h"
#include "core/diagnose/trends.h"

namespace dumplens::diagnose {
namespace {

// A layer that was alive must stay silent this long, as a gate may close for a batch or two.
constexpr size_t kMinStepsAfterDying = 3;
constexpr size_t kMaxDeadFindings = 8;

bool IsAllZero(const Survey& survey, std::optional<TensorId> tensor) {
  return survey.Magnitude(tensor) == 0 && survey.Kinds(*tensor) == 0;
}

// A hinge loss or a penalty is a rectifier too, and is zero when all is well.
bool IsLayerActivation(const Survey& survey, DumpNodeId node) {
  const TensorFacts* facts = survey.roles().OutputFacts(node);
  return survey.flow().traits(node).is_rectifier && survey.roles().IsForward(node) &&
         !IsInLossScope(survey.node(node).name) && facts != nullptr && facts->summary &&
         facts->summary->count > 1;
}

bool IsNextToLayer(const Survey& survey, DumpNodeId node) {
  const auto is_layer = [&](DumpNodeId other) {
    return survey.flow().traits(other).is_layer && survey.roles().IsForward(other);
  };
  const DumpNodeId first = survey.dump().programs()[survey.node(node).program].first_node;
  std::vector<bool> downstream = survey.Downstream(survey.node(node).program, {node});
  if (!survey.flow().HasEdges(node)) {
    // Order must do: a layer runs just before it, or at some point after it.
    if (node > first && is_layer(node - 1)) return true;
    downstream.assign(downstream.size(), true);
    std::fill_n(downstream.begin(), node - first, false);
  }
  const auto sources = survey.flow().Sources(node);
  if (std::any_of(sources.begin(), sources.end(), is_layer)) return true;
  for (DumpNodeId k = 0; k < downstream.size(); ++k) {
    if (downstream[k] && is_layer(first + k)) return true;
  }
  return false;
}

void AddLostLearning(const Survey& survey, DumpNodeId dead, int64_t step, Evidence& evidence) {
  const Dump& dump = survey.dump();
  const Program& program = dump.programs()[survey.node(dead).program];
  size_t silent = 0;
  for (DumpNodeId node = dead + 1; node < program.end_node; ++node) {
    const bool is_operator = survey.node(node).kind == graph::NodeKind::kOperator;
    if (is_operator && IsAllZero(survey, survey.Output(node, step))) ++silent;
  }
  size_t unchanged = 0;
  for (const DumpNodeId weight : survey.RolesAround(dead).weights) {
    const auto tensor = survey.Output(weight, step);
    const auto update = tensor ? UpdateOf(dump, *tensor) : std::nullopt;
    if (update && !update->changed && unchanged++ == 0) {
      evidence.ruled_out.push_back(
          {PlaceOf(dump, *tensor), "It does not change, but only because no gradient reaches it."});
    }
  }
  if (unchanged > 0) evidence.consequences.push_back(Counted(unchanged, "unchanged weight"));
  if (silent > 0) evidence.consequences.push_back(Counted(silent, "other all-zero operator"));
}

Finding DescribeDead(const Survey& survey, DumpNodeId node, std::span<const int64_t> steps) {
  const Dump& dump = survey.dump();
  Finding finding =
      FindingAt(dump, *survey.Output(node, steps.front()), Severity::kFault, "dead_relu");
  Evidence& evidence = finding.evidence;
  std::optional<double> highest;
  Series series{"Greatest input", 0, {}};
  for (const int64_t step : steps.first(std::min(steps.size(), kMaxSeriesPoints))) {
    const auto inputs = survey.InputsOf(node, step);
    const Summary* input =
        !inputs.empty() && inputs[0].value ? dump.summary(*inputs[0].value) : nullptr;
    if (input == nullptr || !input->max) continue;
    series.points.push_back({step, ToDouble(*input->max), false});
    highest = std::max(highest, series.points.back().value);
  }
  // One step of zeros in and zeros out is what a layer that starts from zero gives.
  if (steps.size() == 1 && !(highest && *highest < 0)) finding.severity = Severity::kWarning;
  finding.summary = fmt::format("{} is dead: it gives only zeros in {} and passes no gradient{}.",
                                Where(finding), Counted(steps.size(), "step"),
                                highest ? ", as its input never exceeds " + Brief(*highest) : "");
  if (highest) evidence.figures.push_back({"greatest input", *highest});
  if (series.points.size() > 1) evidence.trends.push_back(std::move(series));
  evidence.suggestion =
      "Check how the layer before it is initialised, above all its bias. If it died in training, "
      "lower the learning rate or use a leaky activation.";
  AddLostLearning(survey, node, steps.back(), evidence);
  return finding;
}

// The steps from which on the node gives only zeros; empty if that is too few to tell.
std::vector<int64_t> SilentSteps(const Survey& survey, DumpNodeId node,
                                 std::vector<int64_t> steps) {
  if (steps.empty() || !IsAllZero(survey, survey.Output(node, steps.back()))) return {};
  std::erase_if(steps, [&](int64_t step) { return !survey.Output(node, step); });
  const auto alive = std::find_if(steps.rbegin(), steps.rend(), [&](int64_t step) {
    return !IsAllZero(survey, survey.Output(node, step));
  });
  std::vector<int64_t> silent(alive.base(), steps.end());
  if (alive != steps.rend() && silent.size() < kMinStepsAfterDying) silent.clear();
  return silent;
}

}  // namespace

std::vector<ProgramId> FindDeadActivations(const Survey& survey, int64_t end_step,
                                           Results& results) {
  std::vector<ProgramId> affected;
  size_t checked = 0;
  bool has_outputs = false;
  for (const ProgramId id : survey.programs()) {
    const Program& program = survey.dump().programs()[id];
    const std::vector<int64_t> steps = survey.StepsOf(id, end_step);
    std::vector<DumpNodeId> dead;
    std::vector<bool> starved(program.end_node - program.first_node);
    size_t candidates = 0;
    for (DumpNodeId node = program.first_node; node < program.end_node && !steps.empty(); ++node) {
      has_outputs |= survey.node(node).kind == graph::NodeKind::kOperator &&
                     survey.roles().OutputFacts(node) != nullptr;
      if (!IsLayerActivation(survey, node)) continue;
      ++checked;
      if (starved[node - program.first_node] ||
          !IsAllZero(survey, survey.Output(node, steps.back())))
        continue;
      const std::vector<int64_t> silent = SilentSteps(survey, node, steps);
      if (silent.empty() || candidates++ >= kMaxDeadFindings || !IsNextToLayer(survey, node)) {
        continue;
      }
      dead.push_back(node);
      starved = survey.Downstream(id, dead);
      if (!survey.flow().HasEdges(node)) starved.assign(starved.size(), true);
      Finding finding = DescribeDead(survey, node, silent);
      if (!IsReported(results, finding)) results.findings.push_back(std::move(finding));
    }
    if (!dead.empty()) affected.push_back(id);
  }
  results.checks.push_back(has_outputs
                               ? Check{"dead_activations", Check::Status::kRan,
                                       "Checked " + Counted(checked, "rectifier") + "."}
                               : Check{"dead_activations", Check::Status::kSkipped,
                                       "Needs the operators' outputs in a step before any fault."});
  return affected;
}

}  // namespace dumplens::diagnose
