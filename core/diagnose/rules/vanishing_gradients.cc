// Weights that have an optimizer and still do not learn. Only matrices are judged: the gradient of
// a bias in front of a normalisation or a softmax is zero by construction.
#include <algorithm>

#include "core/base/text.h"
#include "core/diagnose/rules.h"
#include "core/diagnose/trends.h"
#include "core/diagnose/weight_history.h"

namespace dumplens::diagnose {
namespace {

// A gradient that grows by this factor is on its way up from an initialisation at or near zero.
constexpr double kRecoveryFactor = 10;
// If the weight has stopped moving too, its gradient may be this many times the threshold.
constexpr double kStalledAllowance = 100;

struct Learner {
  WeightHistory weight;
  std::vector<TensorId> gradients;  // In the steps in which its optimizer ran.
  double largest_gradient = 0;
  bool is_recovering = false;
};

class VanishingSearch {
 public:
  VanishingSearch(const Survey& survey, ProgramId program, int64_t end_step)
      : survey_(survey), program_(program), steps_(survey.StepsOf(program, end_step)) {
    const auto& optimizers = survey.roles().of(program).optimizers;
    std::erase_if(steps_, [&](int64_t step) {
      return !optimizers.empty() && !survey.Output(optimizers.front(), step);
    });
    for (const WeightHistory& weight : WeightHistories(survey, program, steps_)) {
      const Learner learner = Follow(weight);
      // Nothing upstream of a layer that starts from zero has a gradient until that layer moves.
      is_starting_ |= survey.Magnitude(weight.first) == 0 && learner.largest_gradient > 0 &&
                      IsZeroStart(weight.node) && steps_.size() <= 3;
      const bool is_trained =
          weight.optimizer || survey.flow().IsWritten(weight.node) || weight.changed;
      if (!survey.roles().IsMatrix(weight.node) || !is_trained) continue;
      largest_gradient_ = std::max(largest_gradient_, learner.largest_gradient);
      largest_ratio_ = std::max(largest_ratio_, weight.largest_ratio);
      learners_.push_back(learner);
    }
  }

  size_t checked() const { return steps_.size() < 2 ? 0 : learners_.size(); }
  bool has_gradients() const {
    return std::all_of(learners_.begin(), learners_.end(),
                       [](const Learner& learner) { return !learner.gradients.empty(); });
  }

  std::optional<Finding> Find() const {
    if (checked() == 0 || is_starting_) return std::nullopt;
    std::vector<const Learner*> starved;
    std::vector<const Learner*> stuck;
    for (const Learner& learner : learners_) {
      if (IsStarved(learner)) {
        starved.push_back(&learner);
      } else if (IsStuck(learner)) {
        stuck.push_back(&learner);
      }
    }
    if (!starved.empty()) return DescribeStarved(starved);
    return stuck.empty() || IsWarmingUp() ? std::nullopt : std::optional(DescribeStuck(stuck));
  }

 private:
  // Biases start from zero as a rule, and hold no gradient back.
  bool IsZeroStart(DumpNodeId node) const {
    return !survey_.node(node).name.ends_with("bias") && !survey_.node(node).name.ends_with("beta");
  }

  std::optional<TensorId> GradientOf(const WeightHistory& weight, int64_t step) const {
    const auto writer = weight.optimizer;
    const auto input =
        writer ? OptimizerInput(survey_, *writer, step, &Traits::gradient_operand) : std::nullopt;
    if (!input) return std::nullopt;
    // An accumulator's file is from after it was cleared.
    const bool is_accumulator = input->producer && survey_.flow().IsState(*input->producer);
    if (is_accumulator && input->value == input->produced) return std::nullopt;
    return input->produced && !is_accumulator ? input->produced : input->value;
  }

  Learner Follow(const WeightHistory& weight) const {
    Learner learner{weight, {}, 0, false};
    for (const int64_t step : steps_) {
      const auto gradient = GradientOf(weight, step);
      const auto magnitude = survey_.Magnitude(gradient);
      if (!magnitude) continue;
      learner.gradients.push_back(*gradient);
      learner.largest_gradient = std::max(learner.largest_gradient, *magnitude);
    }
    learner.is_recovering =
        !learner.gradients.empty() &&
        survey_.Magnitude(learner.gradients.back()) >
            kRecoveryFactor * survey_.Magnitude(learner.gradients.front()).value_or(0);
    return learner;
  }

  bool IsStarved(const Learner& learner) const {
    const Thresholds& limits = survey_.thresholds();
    const WeightHistory& weight = learner.weight;
    const bool has_stalled = weight.compared > 0 && weight.largest_ratio < limits.vanishing_update;
    if (learner.gradients.empty()) {
      return has_stalled && weight.is_exact &&
             weight.largest_ratio < kStalledAllowance * limits.vanishing_gradient * largest_ratio_;
    }
    const double floor =
        limits.vanishing_gradient * largest_gradient_ * (has_stalled ? kStalledAllowance : 1);
    return !learner.is_recovering && learner.largest_gradient <= floor;
  }

  bool HasNoRate(const WeightHistory& weight) const {
    if (!weight.optimizer) return false;
    const auto own =
        OptimizerInput(survey_, *weight.optimizer, steps_.back(), &Traits::rate_operand);
    return survey_.ScalarValue(own ? own->value : LearningRate(survey_, program_, steps_.back())) ==
           0;
  }

  bool IsStuck(const Learner& learner) const {
    const WeightHistory& weight = learner.weight;
    return weight.compared >= 2 && !weight.changed && !learner.is_recovering &&
           (HasNoRate(weight) || (weight.is_exact && !learner.gradients.empty()));
  }

  // Gradients vanish on their way down, so the first layer suffers too. A small branch beside a
  // healthy path, such as attention's queries after a small initialisation, is usual.
  bool ReachesFirstLayer(const std::vector<const Learner*>& starved) const {
    const auto position = [&](const Learner& learner) {
      const auto readers = survey_.flow().Consumers(learner.weight.node);
      return survey_.flow().IsState(learner.weight.node) && !readers.empty() ? readers.front()
                                                                             : learner.weight.node;
    };
    const auto first = std::min_element(
        learners_.begin(), learners_.end(),
        [&](const Learner& a, const Learner& b) { return position(a) < position(b); });
    return std::find(starved.begin(), starved.end(), &*first) != starved.end();
  }

  bool IsWarmingUp() const {
    return survey_.ScalarValue(LearningRate(survey_, program_, steps_.back())) >
           survey_.ScalarValue(LearningRate(survey_, program_, steps_.front()));
  }

  // The one saturated activation that accounts for the loss, if there is one.
  std::optional<DumpNodeId> SaturatedActivation() const {
    constexpr double kPassedShare = 1e-3;
    const Program& program = survey_.dump().programs()[program_];
    for (DumpNodeId node = program.first_node; node < program.end_node; ++node) {
      if (!survey_.flow().traits(node).is_gradient) continue;
      const auto inputs = survey_.InputsOf(node, steps_.back());
      if (inputs.size() != 2 || !inputs[0].producer ||
          !survey_.flow().traits(*inputs[0].producer).saturates)
        continue;
      const auto passed = survey_.Magnitude(node, steps_.back());
      if (passed && *passed < kPassedShare * survey_.Magnitude(inputs[1].value).value_or(0))
        return inputs[0].producer;
    }
    return std::nullopt;
  }

  void AddLayers(const std::vector<const Learner*>& affected, Evidence& evidence) const {
    constexpr size_t kMaxListed = 8;
    for (const Learner* learner : affected) {
      if (evidence.chain.size() == kMaxListed) break;
      evidence.chain.push_back({PlaceOf(survey_.dump(), learner->weight.first),
                                learner->gradients.empty()
                                    ? "does not learn"
                                    : "gradient at most " + Brief(learner->largest_gradient)});
    }
    evidence.consequences.push_back(Counted(affected.size(), "weight") + " without progress");
  }

  Finding DescribeStarved(const std::vector<const Learner*>& starved) const {
    const Learner& worst =
        **std::min_element(starved.begin(), starved.end(), [](const Learner* a, const Learner* b) {
          return std::pair(a->largest_gradient, a->weight.largest_ratio) <
                 std::pair(b->largest_gradient, b->weight.largest_ratio);
        });
    const auto activation = SaturatedActivation();
    const auto saturated = activation ? survey_.Output(*activation, steps_.front()) : std::nullopt;
    const bool is_cut_off = !worst.gradients.empty() && worst.largest_gradient == 0;
    const bool is_fault = saturated || is_cut_off || ReachesFirstLayer(starved);
    Finding finding =
        FindingAt(survey_.dump(), saturated.value_or(worst.weight.first),
                  is_fault ? Severity::kFault : Severity::kWarning, "vanishing_gradient");
    Evidence& evidence = finding.evidence;
    std::string measure = fmt::format("it changes by at most {} of its norm a step",
                                      Brief(worst.weight.largest_ratio));
    if (worst.gradients.empty()) {
      evidence.confidence = Confidence::kInferred;
    } else {
      measure = fmt::format("it never exceeds {}, against {} in another layer",
                            Brief(worst.largest_gradient), Brief(largest_gradient_));
      if (is_cut_off)
        measure = largest_gradient_ == 0 ? "it is zero in every layer" : "it is exactly zero";
      evidence.trends.push_back(
          MagnitudeSeries(survey_.dump(), worst.gradients.front(), "Largest gradient"));
      evidence.figures.push_back({"its largest gradient", worst.largest_gradient});
      evidence.figures.push_back({"largest gradient of any weight matrix", largest_gradient_});
    }
    evidence.figures.push_back({"its largest update ratio", worst.weight.largest_ratio});
    finding.summary =
        saturated ? fmt::format("{} is saturated, so the gradient of {} vanishes: {}.",
                                Where(finding), survey_.ShortName(worst.weight.node), measure)
                  : fmt::format("The gradient of {} vanishes: {}.", Where(finding), measure);
    evidence.suggestion =
        "Look for saturating activations, a small initialisation or a stop_gradient above this "
        "layer. "
        "In float16, scale the loss so that small gradients do not round to zero.";
    AddLayers(starved, evidence);
    return finding;
  }

  Finding DescribeStuck(const std::vector<const Learner*>& stuck) const {
    const WeightHistory& weight = stuck.front()->weight;
    const bool has_no_rate = HasNoRate(weight);
    const bool is_everywhere = has_no_rate && stuck.size() == learners_.size();
    const auto rate =
        is_everywhere ? LearningRate(survey_, program_, steps_.front()) : std::nullopt;
    Finding finding = FindingAt(survey_.dump(), rate.value_or(weight.first), Severity::kFault,
                                has_no_rate ? "learning_rate_zero" : "update_lost");
    finding.summary =
        rate ? fmt::format("The learning rate in {} is zero, so no weight changes.", Where(finding))
             : fmt::format(
                   "{} has a gradient but never changes, because {}.", Where(finding),
                   has_no_rate ? "its learning rate is zero" : "its updates are lost in rounding");
    finding.evidence.suggestion = has_no_rate
                                      ? "Check the schedule and the optimizer's parameter groups."
                                      : "Keep the weights in float32, or raise the learning rate.";
    AddLayers(stuck, finding.evidence);
    return finding;
  }

  const Survey& survey_;
  ProgramId program_;
  std::vector<int64_t> steps_;
  std::vector<Learner> learners_;
  double largest_gradient_ = 0, largest_ratio_ = 0;
  bool is_starting_ = false;
};

}  // namespace

void FindVanishingGradients(const Survey& survey, int64_t end_step,
                            const std::vector<ProgramId>& explained, Results& results) {
  size_t checked = 0;
  bool has_gradients = true;
  for (const ProgramId program : survey.programs()) {
    const VanishingSearch search(survey, program, end_step);
    checked += search.checked();
    has_gradients &= search.has_gradients();
    if (std::find(explained.begin(), explained.end(), program) != explained.end()) continue;
    auto finding = search.Find();
    if (finding && !IsReported(results, *finding)) results.findings.push_back(std::move(*finding));
  }
  Check check{"vanishing_gradients", Check::Status::kRan,
              "Checked " + Counted(checked, "weight") + "."};
  if (checked == 0) {
    check.status = Check::Status::kSkipped;
    check.detail = "Needs trained weights in two steps before any fault.";
  } else if (!has_gradients) {
    check.status = Check::Status::kPartial;
    check.detail += " Their gradients could not be found, so their updates stood in.";
  }
  results.checks.push_back(std::move(check));
}

}  // namespace dumplens::diagnose
