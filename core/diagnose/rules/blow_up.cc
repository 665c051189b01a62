// Weights that blow up stay finite for a while, so the first overflow comes steps after the cause.
#include <algorithm>
#include <cmath>

#include "core/base/text.h"
#include "core/diagnose/origin_findings.h"
#include "core/diagnose/rules.h"
#include "core/diagnose/trends.h"
#include "core/diagnose/weight_history.h"

namespace dumplens::diagnose {
namespace {

// One step of training, in four numbers.
struct StepFigures {
  int64_t step = 0;
  std::optional<double> ratio;  // The median over the weight matrices of |change| / |weight|.
  std::optional<double> rate, gradient, loss;
  bool is_exact = true;
};

// Biases start near zero and so change by large shares.
std::vector<DumpNodeId> WeightMatrices(const Survey& survey, ProgramId program) {
  std::vector<DumpNodeId> matrices = TrackedWeights(survey, program);
  std::erase_if(matrices, [&](DumpNodeId node) { return !survey.roles().IsMatrix(node); });
  return matrices;
}

StepFigures MeasureStep(const Survey& survey, ProgramId program, int64_t step,
                        const std::vector<DumpNodeId>& matrices) {
  const ProgramRoles& roles = survey.roles().of(program);
  StepFigures figures;
  figures.step = step;
  std::vector<double> ratios;
  for (const DumpNodeId node : matrices) {
    const auto tensor = survey.Output(node, step);
    const auto update = tensor ? UpdateOf(survey.dump(), *tensor) : std::nullopt;
    // Frozen weights and skipped steps say nothing about the size of an update.
    if (!update || !(update->ratio > 0)) continue;
    ratios.push_back(*update->ratio);
    figures.is_exact &= update->is_exact;
  }
  if (!ratios.empty()) {
    std::sort(ratios.begin(), ratios.end());
    figures.ratio = (ratios[ratios.size() / 2] + ratios[(ratios.size() - 1) / 2]) / 2;
  }
  figures.rate = survey.ScalarValue(LearningRate(survey, program, step));
  if (roles.loss) figures.loss = survey.Magnitude(*roles.loss, step);
  for (const DumpNodeId optimizer : roles.optimizers) {
    const auto gradient = OptimizerInput(survey, optimizer, step, &Traits::gradient_operand);
    if (gradient) figures.gradient = std::max(figures.gradient, survey.Magnitude(gradient->value));
  }
  return figures;
}

class BlowUpSearch {
 public:
  BlowUpSearch(const Survey& survey, ProgramId program, const Origin* fault)
      : survey_(survey), limits_(survey.thresholds()), program_(program), fault_(fault) {
    // In the step of a fault, an update is suspect only if the optimizer itself overflowed.
    int64_t end = INT64_MAX;
    if (fault != nullptr) {
      const bool is_update = survey.roles().PhaseOf(fault->node) == Phase::kUpdate;
      end = fault->step + (is_update ? 1 : 0);
    }
    matrices_ = WeightMatrices(survey, program);
    if (matrices_.empty()) return;
    for (const int64_t step : survey.StepsOf(program, end)) {
      steps_.push_back(MeasureStep(survey, program, step, matrices_));
    }
  }

  size_t CountMeasured(bool exact) const {
    return static_cast<size_t>(std::count_if(
        steps_.begin(), steps_.end(),
        [&](const StepFigures& step) { return step.ratio && step.is_exact == exact; }));
  }

  std::optional<Finding> Find() const {
    std::optional<Finding> warning;
    std::optional<size_t> before;
    for (size_t at = 0; at < steps_.size(); ++at) {
      if (!steps_[at].ratio) continue;
      const bool starts = IsLarge(at) && (!before || !IsLarge(*before));
      const bool is_sudden = IsLarge(at) && before && AreNeighbours(*before, at) &&
                             *steps_[at].ratio > limits_.update_jump * *steps_[*before].ratio;
      if ((is_sudden && !Recovers(at)) || (starts && RunsAway(at)))
        return Describe(at, Severity::kFault);
      if (is_sudden && !warning) warning = Describe(at, Severity::kWarning);
      before = at;
    }
    return warning;
  }

 private:
  bool IsLarge(size_t at) const { return steps_[at].ratio > limits_.update_ratio; }
  bool AreNeighbours(size_t first, size_t last) const {
    return steps_[last].step - steps_[first].step == static_cast<int64_t>(last - first);
  }

  // The highest loss up to a step, whose own loss still comes from the weights before it.
  std::optional<double> LossUpTo(size_t at) const {
    std::optional<double> highest;
    for (size_t k = 0; k <= at; ++k) highest = std::max(highest, steps_[k].loss);
    return highest;
  }

  // A warm restart or the end of a warm-up makes a jump too, and training goes on unharmed.
  bool Recovers(size_t at) const {
    constexpr double kLossNoise = 1.5;
    const auto usual = LossUpTo(at);
    if (fault_ != nullptr || !usual || at + 1 == steps_.size()) return false;
    return std::all_of(
        steps_.begin() + static_cast<ptrdiff_t>(at) + 1, steps_.end(),
        [&](const StepFigures& later) { return later.loss && *later.loss < kLossNoise * *usual; });
  }

  // Large steps are usual early in training; they are a fault if they end in an overflow or the
  // loss climbs with them.
  bool RunsAway(size_t at) const {
    constexpr double kDoubling = 2;
    const auto first_loss = at > 0 ? LossUpTo(at - 1) : steps_[0].loss;
    const auto loss_grew = [&](double factor) {
      return first_loss && steps_.back().loss > factor * *first_loss;
    };
    if (loss_grew(limits_.loss_growth)) return true;
    if (fault_ == nullptr || fault_->kind == Origin::Kind::kBatch || !IsLarge(steps_.size() - 1))
      return false;
    const bool weights_double = 1 + steps_.back().ratio.value_or(0) > kDoubling;
    return weights_double || (fault_->IsOverflow() && (!first_loss || loss_grew(kDoubling)));
  }

  // The step at which the rate jumped, if the updates have been larger ever since.
  std::optional<size_t> RateJumpBefore(size_t at) const {
    for (size_t k = at; k > 0 && AreNeighbours(k - 1, at); --k) {
      if (steps_[k - 1].rate > 0 && steps_[k].rate >= limits_.rate_jump * *steps_[k - 1].rate)
        return k;
      if (steps_[k].rate < steps_[k - 1].rate.value_or(0) / limits_.rate_jump) break;
    }
    return std::nullopt;
  }

  // The first tensor of a step that is far larger than in every step before it.
  std::optional<TensorId> FirstSurge(size_t at) const {
    constexpr size_t kStepsCompared = 4;
    const auto surges = [&](DumpNodeId node) {
      std::optional<double> usual;
      for (size_t k = at - std::min(at, kStepsCompared); k < at; ++k) {
        usual = std::max(usual, survey_.Magnitude(node, steps_[k].step));
      }
      const TensorFacts* facts = survey_.roles().OutputFacts(node);
      return usual > 0 && facts != nullptr && IsFloat(facts->dtype) &&
             survey_.Magnitude(node, steps_[at].step) > limits_.update_jump * *usual;
    };
    for (const DumpNodeId node : survey_.roles().of(program_).batch) {
      if (surges(node)) return survey_.Output(node, steps_[at].step);
    }
    const Program& program = survey_.dump().programs()[program_];
    for (DumpNodeId node = program.first_node; node < program.end_node; ++node) {
      if (survey_.node(node).kind == graph::NodeKind::kOperator && surges(node)) {
        return survey_.Output(node, steps_[at].step);
      }
    }
    return std::nullopt;
  }

  TensorId RateOrWeight(size_t at) const {
    if (const auto rate = LearningRate(survey_, program_, steps_[at].step)) return *rate;
    const auto& optimizers = survey_.roles().of(program_).optimizers;
    for (const auto* nodes : {&optimizers, &matrices_}) {
      for (const DumpNodeId node : *nodes) {
        if (const auto tensor = survey_.Output(node, steps_[at].step)) return *tensor;
      }
    }
    const Dump& dump = survey_.dump();
    return dump.runs()[*dump.FindRun(program_, steps_[at].step)].first_tensor;
  }

  // Asks which factor of the update moved: the rate, the gradient, or neither.
  Finding Blame(size_t at, Severity severity) const {
    const auto start = [&](TensorId tensor, size_t cause, std::string_view kind) {
      Finding finding = FindingAt(survey_.dump(), tensor, severity, kind);
      finding.place.step = steps_[cause].step;
      return finding;
    };
    const double ratio = steps_[at].ratio.value_or(0);
    const std::string effect =
        fmt::format("the weights change by {} in one step",
                    ratio < 10 ? fmt::format("{:.0f}%", 100 * ratio)
                               : fmt::format("{:.3g} times their norm", ratio));
    if (const auto jump = RateJumpBefore(at)) {
      Finding finding = start(RateOrWeight(*jump), *jump, "learning_rate_too_high");
      finding.summary = fmt::format("The learning rate jumps from {} to {} in {}, and {}",
                                    Brief(*steps_[*jump - 1].rate), Brief(*steps_[*jump].rate),
                                    Where(finding), effect);
      finding.evidence.suggestion = "Check the learning-rate schedule at this step.";
      return finding;
    }
    const bool was_calm = at > 0 && steps_[at - 1].ratio;
    if (const auto surge = was_calm || IsFirstSurge(at) ? FirstSurge(at) : std::nullopt) {
      Finding finding = start(*surge, at, "gradient_explosion");
      finding.summary =
          fmt::format("The values of {} surge to {}, the gradients explode, and {}", Where(finding),
                      Brief(survey_.Magnitude(surge).value_or(0)), effect);
      finding.evidence.trends.push_back(
          MagnitudeSeries(survey_.dump(), *surge, "Largest finite magnitude"));
      finding.evidence.suggestion =
          "Find out why this tensor grew (an outlier in the batch, a tiny divisor), and clip the "
          "gradients.";
      return finding;
    }
    // The update of the first dumped step cannot be measured, but belongs to the same run.
    const size_t cause = at > 0 && !was_calm && AreNeighbours(at - 1, at) ? at - 1 : at;
    const auto rate = steps_[cause].rate;
    Finding finding =
        start(RateOrWeight(cause), cause, rate ? "learning_rate_too_high" : "blow_up");
    finding.summary =
        fmt::format("Training diverges from {}{}: {}", Where(finding),
                    rate ? fmt::format(", with a learning rate of {}", Brief(*rate)) : "", effect);
    finding.evidence.suggestion = "Lower the learning rate, warm it up, or clip the gradients.";
    finding.evidence.confidence = Confidence::kInferred;
    if (!was_calm)
      finding.evidence.dump_next =
          "Dump earlier steps, if there are any: it may have begun before.";
    return finding;
  }

  // With no earlier update to compare, only a batch can be told to have caused the surge.
  bool IsFirstSurge(size_t at) const {
    const auto surge = FirstSurge(at);
    return surge && survey_.dump().NodeOf(*surge).kind == graph::NodeKind::kParameter;
  }

  Series SeriesOf(std::string label, std::optional<double> StepFigures::*figure, size_t at) const {
    Series series;
    series.label = std::move(label);
    const size_t first = at - std::min(at, kMaxSeriesPoints / 2);
    for (size_t k = first; k < std::min(steps_.size(), first + kMaxSeriesPoints); ++k) {
      if (steps_[k].*figure) series.points.push_back({steps_[k].step, steps_[k].*figure, false});
    }
    return series;
  }

  Finding Describe(size_t at, Severity severity) const {
    Finding finding = Blame(at, severity);
    finding.summary += severity == Severity::kFault ? "." : ", but the loss holds.";
    Evidence& evidence = finding.evidence;
    if (!steps_[at].is_exact) evidence.confidence = Confidence::kInferred;
    evidence.last_safe_step = StepBefore(survey_.dump(), *finding.place.step);
    for (const auto& [label, figure] : {std::pair("Update ratio", &StepFigures::ratio),
                                        std::pair("Learning rate", &StepFigures::rate),
                                        std::pair("Largest gradient", &StepFigures::gradient),
                                        std::pair("Loss", &StepFigures::loss)}) {
      Series series = SeriesOf(label, figure, at);
      if (figure == &StepFigures::ratio) series.limit = limits_.update_ratio;
      if (series.points.size() > 1) evidence.trends.push_back(std::move(series));
      for (size_t k = at - std::min<size_t>(at, 1); k <= at; ++k) {
        if (const auto value = steps_[k].*figure) {
          evidence.figures.push_back(
              {fmt::format("{}, step {}", Lower(label), steps_[k].step), *value});
        }
      }
    }
    return finding;
  }

  const Survey& survey_;
  const Thresholds& limits_;
  ProgramId program_;
  const Origin* fault_;
  std::vector<DumpNodeId> matrices_;
  std::vector<StepFigures> steps_;
};

void AddLaterOverflow(const Survey& survey, const Trace& trace, const Origin& fault,
                      Finding& finding) {
  if (fault.kind == Origin::Kind::kBatch) return;
  Evidence& evidence = finding.evidence;
  evidence.ruled_out.push_back(
      {PlaceOf(survey.dump(), fault.tensor),
       "It is the first non-finite tensor, but the weights had blown up by then."});
  evidence.chain = ChainOf(survey, trace, fault);
  evidence.chain.insert(evidence.chain.begin(), {finding.place, "the blow-up starts"});
  evidence.consequences.push_back(Counted(fault.tensor_count, "non-finite tensor"));
}

// With data parallelism every rank blows up at once; the one whose own data surged is the cause.
bool ComesBefore(const Finding& a, const Finding& b) {
  const auto key = [](const Finding& finding) {
    const bool is_received =
        finding.place.node && ContainsIgnoringCase(*finding.place.node, "AllReduce");
    return std::tuple(finding.severity, finding.place.step, is_received);
  };
  return key(a) < key(b);
}

}  // namespace

std::optional<int64_t> FindBlowUp(const Survey& survey, const Trace& trace,
                                  const Origin* first_fault, Results& results) {
  std::optional<Finding> first;
  size_t exact = 0;
  size_t estimated = 0;
  for (const ProgramId program : survey.programs()) {
    const BlowUpSearch search(survey, program, first_fault);
    exact = std::max(exact, search.CountMeasured(true));
    estimated = std::max(estimated, search.CountMeasured(false));
    auto finding = search.Find();
    if (finding && (!first || ComesBefore(*finding, *first))) first = std::move(finding);
  }
  Check check{"blow_up", Check::Status::kRan, "Measured " + Counted(exact, "update") + "."};
  if (estimated > 0) {
    check.status = Check::Status::kPartial;
    check.detail =
        "Estimated " + Counted(estimated, "update") + " from statistics, which can miss one.";
  } else if (exact == 0) {
    check.status = Check::Status::kSkipped;
    check.detail = "Needs changing, finite weights in two consecutive steps.";
  }
  results.checks.push_back(std::move(check));
  if (!first) return std::nullopt;
  const bool is_fault = first->severity == Severity::kFault;
  if (is_fault && first_fault != nullptr) AddLaterOverflow(survey, trace, *first_fault, *first);
  results.findings.push_back(*first);
  return is_fault ? first->place.step : std::nullopt;
}

}  // namespace dumplens::diagnose
