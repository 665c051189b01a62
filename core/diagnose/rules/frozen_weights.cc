// A weight that the forward pass reads and no optimizer updates, while others are trained.
#include <algorithm>
#include <set>

#include "core/base/text.h"
#include "core/diagnose/rules.h"
#include "core/diagnose/weight_history.h"

namespace dumplens::diagnose {
namespace {

// The names of the parameters that something updates, in any graph. Without a graph, an
// optimizer's state gives its weight away: `moments.fc1.weight`.
std::set<std::string_view> TrainedNames(const Survey& survey) {
  std::set<std::string_view> names;
  for (ProgramId program = 0; program < survey.dump().programs().size(); ++program) {
    for (const DumpNodeId node : survey.roles().of(program).state) {
      const std::string_view name = survey.node(node).name;
      if (survey.flow().IsWritten(node)) names.insert(name);
      if (IsOptimizerStateName(name)) names.insert(name.substr(name.find('.') + 1));
    }
  }
  return names;
}

Finding DescribeFrozen(const Survey& survey, const std::vector<WeightHistory>& frozen,
                       size_t matrix_count) {
  const auto is_matrix = [&](const WeightHistory& weight) {
    return survey.roles().IsMatrix(weight.node);
  };
  const auto first_matrix = std::find_if(frozen.begin(), frozen.end(), is_matrix);
  const WeightHistory& weight = first_matrix != frozen.end() ? *first_matrix : frozen.front();
  // Fine-tuning freezes most of a network, and a slip only a layer or so.
  const auto frozen_matrices =
      static_cast<size_t>(std::count_if(frozen.begin(), frozen.end(), is_matrix));
  // Position tables and normalisation constants are parameters too, and often fixed by design.
  const bool looks_meant = (frozen_matrices >= 2 && 2 * frozen_matrices > matrix_count) ||
                           !IsLayerWeightName(survey.node(weight.node).name);
  Finding finding = FindingAt(survey.dump(), weight.first,
                              looks_meant ? Severity::kWarning : Severity::kFault, "frozen_weight");
  Evidence& evidence = finding.evidence;
  finding.summary =
      fmt::format("Is {} meant to be frozen{}? The forward pass reads it, but {}.", Where(finding),
                  frozen.size() > 1 ? ", with " + Counted(frozen.size() - 1, "other weight") : "",
                  weight.compared > 0 ? "it never changes and no optimizer updates it"
                                      : "no optimizer updates it");
  if (!weight.is_exact || weight.compared == 0 || !survey.flow().HasEdges(weight.node)) {
    evidence.confidence = Confidence::kInferred;
  }
  evidence.figures.push_back({"steps compared", static_cast<double>(weight.compared)});
  constexpr size_t kMaxListed = 8;
  for (const WeightHistory& other : frozen) {
    if (other.node == weight.node || evidence.chain.size() == kMaxListed) continue;
    evidence.chain.push_back({PlaceOf(survey.dump(), other.first), "frozen as well"});
  }
  evidence.suggestion =
      "If it should learn, check its requires_grad and the parameter list that the optimizer is "
      "given.";
  return finding;
}

}  // namespace

void FindFrozenWeights(const Survey& survey, Results& results) {
  const std::set<std::string_view> trained = TrainedNames(survey);
  size_t checked = 0;
  bool is_exact = true;
  for (const ProgramId program : survey.programs()) {
    const ProgramRoles& roles = survey.roles().of(program);
    const auto weights = WeightHistories(survey, program, survey.StepsOf(program));
    const auto is_trained = [&](const WeightHistory& weight) {
      return weight.optimizer || trained.contains(survey.node(weight.node).name);
    };
    // Evaluation trains nothing. Without a graph, only the other weights' optimizers show who is
    // left out.
    const bool can_tell = !roles.weights.empty() &&
                          std::any_of(weights.begin(), weights.end(), is_trained) &&
                          (roles.has_backward || !roles.optimizers.empty());
    if (!can_tell) continue;
    std::vector<WeightHistory> frozen;
    size_t matrix_count = 0;
    for (const WeightHistory& weight : weights) {
      ++checked;
      is_exact &= weight.is_exact && weight.compared > 0;
      if (survey.roles().IsMatrix(weight.node)) ++matrix_count;
      if (!weight.changed && !is_trained(weight) && survey.Kinds(weight.first) == 0)
        frozen.push_back(weight);
    }
    const auto is_table = [&](const WeightHistory& weight) {
      return !IsLayerWeightName(survey.node(weight.node).name);
    };
    if (!std::all_of(frozen.begin(), frozen.end(), is_table)) std::erase_if(frozen, is_table);
    if (frozen.empty()) continue;
    Finding finding = DescribeFrozen(survey, frozen, matrix_count);
    if (!IsReported(results, finding)) results.findings.push_back(std::move(finding));
  }
  Check check{"frozen_weights", Check::Status::kRan, "Checked " + Counted(checked, "weight") + "."};
  if (checked == 0) {
    check.status = Check::Status::kSkipped;
    check.detail =
        "Needs the weights of a graph that trains, and the graph or the optimizer's state.";
  } else if (!is_exact) {
    check.status = Check::Status::kPartial;
    check.detail += " Statistics or a single step cannot prove one unchanged.";
  }
  results.checks.push_back(std::move(check));
}

}  // namespace dumplens::diagnose
