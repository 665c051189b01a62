#include "core/diagnose/survey.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "core/base/text.h"

namespace dumplens::diagnose {
namespace {

uint64_t StatisticsHash(const Summary& summary, BadKinds kinds) {
  const auto number = [](const std::optional<Scalar>& value) {
    return value ? ToDouble(*value) : 0;
  };
  uint64_t hash = summary.count * 8 + kinds;
  for (const double figure :
       {number(summary.min), number(summary.max), summary.mean.value_or(0), summary.l2.value_or(0),
        static_cast<double>(summary.FiniteCount().value_or(0))}) {
    uint64_t bits = 0;
    std::memcpy(&bits, &figure, sizeof bits);
    hash = (hash ^ bits ^ (hash >> 29)) * 0x9e3779b97f4a7c15;
  }
  return hash;
}

}  // namespace

BadKinds KindsOf(double value) {
  if (std::isnan(value)) return kNaN;
  if (std::isinf(value)) return value > 0 ? kPosInf : kNegInf;
  return 0;
}

std::string_view KindsText(BadKinds kinds) {
  constexpr std::array<std::string_view, 8> kTexts = {
      "finite values",     "NaN",        "Infinity",          "NaN and Infinity", "-Infinity",
      "NaN and -Infinity", "infinities", "NaN and infinities"};
  return kTexts.at(kinds);
}

std::string_view Name(Check::Status status) {
  constexpr std::array<std::string_view, 3> kNames = {"ran", "partial", "skipped"};
  return kNames.at(static_cast<size_t>(status));
}

std::vector<TensorId> TensorsToSurvey(const Dump& dump, const Selection& selection) {
  std::vector<TensorId> tensors;
  for (const Run& run : dump.runs()) {
    if (!selection.Matches(dump.programs()[run.program])) continue;
    if (selection.step && run.step != *selection.step && run.step != kConstantStep) continue;
    for (TensorId id = run.first_tensor; id < run.end_tensor; ++id) {
      tensors.push_back(id);
      if (!selection.step || dump.NodeOf(id).kind != graph::NodeKind::kParameter) continue;
      if (const auto previous = dump.Previous(id)) tensors.push_back(*previous);
    }
  }
  if (selection.step) std::sort(tensors.begin(), tensors.end());
  return tensors;
}

Survey::Survey(const Dump& dump, const Selection& selection, const Thresholds& thresholds)
    : dump_(&dump),
      flow_(dump),
      roles_(dump, flow_),
      thresholds_(thresholds),
      only_step_(selection.step) {
  for (ProgramId id = 0; id < dump.programs().size(); ++id) {
    if (selection.Matches(dump.programs()[id])) programs_.push_back(id);
  }
  for (RunId id = 0; id < dump.runs().size(); ++id) {
    const Run& run = dump.runs()[id];
    if (run.step != kConstantStep && run.step == only_step_.value_or(run.step) &&
        selection.Matches(dump.programs()[run.program])) {
      runs_.push_back(id);
    }
  }
}

std::vector<int64_t> Survey::StepsOf(ProgramId program, int64_t end) const {
  std::vector<int64_t> steps;
  for (const RunId run : dump_->programs()[program].runs) {
    const int64_t step = dump_->runs()[run].step;
    if (step < end && step == only_step_.value_or(step)) steps.push_back(step);
  }
  return steps;
}

std::string_view Survey::ShortName(DumpNodeId id) const { return LastSegment(node(id).name); }

BadKinds Survey::Kinds(TensorId id) const {
  const Summary* summary = dump_->summary(id);
  if (summary == nullptr) return 0;
  return (summary->has_nan ? kNaN : 0) | (summary->has_pos_inf ? kPosInf : 0) |
         (summary->has_neg_inf ? kNegInf : 0);
}

std::optional<TensorId> Survey::Output(DumpNodeId id, int64_t step) const {
  return dump_->FindTensor(id, step, Io::kOutput, 0);
}

std::optional<double> Survey::Magnitude(DumpNodeId id, int64_t step) const {
  return Magnitude(Output(id, step));
}

std::optional<double> Survey::Magnitude(std::optional<TensorId> id) const {
  const Summary* summary = id ? dump_->summary(*id) : nullptr;
  return summary != nullptr ? summary->MaxMagnitude() : std::nullopt;
}

std::optional<double> Survey::ScalarValue(std::optional<TensorId> id) const {
  const Summary* summary = id ? dump_->summary(*id) : nullptr;
  if (summary == nullptr || summary->count != 1 || !summary->max) return std::nullopt;
  return ToDouble(*summary->max);
}

std::vector<Input> Survey::InputsOf(DumpNodeId id, int64_t step) const {
  const Traits& traits = flow_.traits(id);
  std::vector<Input> inputs;
  for (const Operand& operand : flow_.Operands(id)) {
    Input input{&operand, operand.node, flow_.Produced(operand, step), {}, {}, false};
    input.is_written = traits.Writes(inputs.size());
    if (!operand.input_slot) {
      const auto constant = node(id).graph->ConstantValue(operand.producer);
      if (constant && constant->numbers.size() == 1) input.literal = constant->numbers[0];
    } else if (!input.is_written) {
      input.value = dump_->FindTensor(id, step, Io::kInput, *operand.input_slot);
    }
    if (!input.value || dump_->summary(*input.value) == nullptr) input.value = input.produced;
    inputs.push_back(input);
  }
  if (!inputs.empty()) return inputs;

  constexpr uint32_t kMaxSlots = 4096;
  const auto [first, end] = dump_->TensorsOf(id, step);
  for (TensorId tensor = first; tensor < end; ++tensor) {
    const TensorRecord& record = dump_->tensors()[tensor];
    if (record.io != Io::kInput || record.slot >= kMaxSlots) break;
    inputs.resize(record.slot + 1);
    Input& input = inputs.back();
    input.is_written = traits.Writes(record.slot);
    if (input.is_written) continue;
    input.value = tensor;
    input.produced = FindTwin(tensor);
    if (input.produced) input.producer = NodeOf(*input.produced);
  }
  return inputs;
}

std::vector<bool> Survey::Downstream(ProgramId program, std::vector<DumpNodeId> from) const {
  const Program& entry = dump_->programs()[program];
  std::vector<bool> reached(entry.end_node - entry.first_node);
  while (!from.empty()) {
    const DumpNodeId current = from.back();
    from.pop_back();
    for (const DumpNodeId consumer : flow_.Consumers(current)) {
      if (reached[consumer - entry.first_node]) continue;
      reached[consumer - entry.first_node] = true;
      from.push_back(consumer);
    }
  }
  return reached;
}

// Each list ends with the operators' outputs, in order; what the step was given comes before.
const Survey::Twins& Survey::TwinsOf(RunId run_id) const {
  Twins& twins = twins_[run_id];
  if (!twins.empty()) return twins;
  const auto add = [&](std::optional<TensorId> id) {
    const Summary* summary = id ? dump_->summary(*id) : nullptr;
    if (summary != nullptr) twins[StatisticsHash(*summary, Kinds(*id))].push_back(*id);
  };
  const Run& run = dump_->runs()[run_id];
  if (const auto constants = dump_->programs()[run.program].constants) {
    const Run& given = dump_->runs()[*constants];
    for (TensorId id = given.first_tensor; id < given.end_tensor; ++id) add(id);
  }
  for (TensorId id = run.first_tensor; id < run.end_tensor; ++id) {
    if (dump_->NodeOf(id).kind == graph::NodeKind::kOperator) continue;
    add(flow_.IsState(NodeOf(id)) ? JustBefore(*dump_, id) : id);
  }
  for (TensorId id = run.first_tensor; id < run.end_tensor; ++id) {
    const bool is_operator = dump_->NodeOf(id).kind == graph::NodeKind::kOperator;
    if (is_operator && dump_->tensors()[id].io == Io::kOutput) add(id);
  }
  return twins;
}

std::optional<TensorId> Survey::FindTwin(TensorId id) const {
  const Summary* summary = dump_->summary(id);
  if (summary == nullptr) return std::nullopt;
  const Twins& twins = TwinsOf(dump_->tensors()[id].run);
  const auto found = twins.find(StatisticsHash(*summary, Kinds(id)));
  if (found == twins.end()) return std::nullopt;
  const auto later =
      std::partition_point(found->second.begin(), found->second.end(), [&](TensorId other) {
        return dump_->NodeOf(other).kind != graph::NodeKind::kOperator ||
               NodeOf(other) < NodeOf(id);
      });
  return later == found->second.begin() ? std::nullopt : std::optional(*std::prev(later));
}

}  // namespace dumplens::diagnose
