#include "core/diagnose/origin_judge.h"

#include <algorithm>
#include <numeric>

#include "core/diagnose/trends.h"

namespace dumplens::diagnose {
namespace {

// More origins than this are not told apart, which keeps the judging linear.
constexpr size_t kMaxSeparateOrigins = 16;

bool DoesHarm(const Origin& origin) { return origin.escapes || origin.loss || origin.weight; }

// "Gradients/Default/net/gradLog/Mul-op3" is in the gradient of "Default/net/Log-op1".
bool IsInGradientOf(std::string_view name, const DumpNode& forward) {
  const std::string_view scope = forward.name.substr(0, forward.name.rfind('/') + 1);
  return !scope.empty() &&
         name.starts_with(fmt::format("Gradients/{}grad{}/", scope, forward.type));
}

}  // namespace

void OriginJudge::JudgeStep(std::span<const RunId> runs, OriginId first_new) {
  std::vector<Origin>& origins = trace_.origins();
  if (first_new == origins.size()) return;
  downstream_.clear();
  for (const RunId run : runs) MarkEscapes(survey_.dump().runs()[run]);

  // Ranks run side by side, so the position in the graph says what came first.
  std::vector<OriginId> order(origins.size() - first_new);
  std::iota(order.begin(), order.end(), first_new);
  const auto position = [&](OriginId id) {
    const DumpNode& node = survey_.node(origins[id].node);
    const Program& program = survey_.dump().programs()[node.program];
    const bool is_given =
        origins[id].kind == Origin::Kind::kBatch || origins[id].kind == Origin::Kind::kEarlier;
    return std::tuple(!is_given, program.graph_id, origins[id].node - program.first_node);
  };
  std::stable_sort(order.begin(), order.end(),
                   [&](OriginId a, OriginId b) { return position(a) < position(b); });
  const auto own_fault = std::find_if(order.begin(), order.end(), [&](OriginId id) {
    return origins[id].kind != Origin::Kind::kReceived && DoesHarm(origins[id]);
  });
  for (const OriginId id : order) {
    if (origins[id].kind != Origin::Kind::kReceived) continue;
    FindSender(id, runs);
    // A Receive has no input to compare, so a fault of this step on another rank is its sender.
    if (origins[id].kind == Origin::Kind::kReceived && !origins[id].folded_into &&
        own_fault != order.end() &&
        survey_.node(origins[*own_fault].node).program != survey_.node(origins[id].node).program) {
      trace_.Fold(id, *own_fault);
    }
  }

  std::vector<OriginId> roots = harmful_;
  for (const OriginId id : order) {
    if (origins[id].kind == Origin::Kind::kMask) origins[id].outcome = Origin::Outcome::kAbsorbed;
    if (origins[id].kind == Origin::Kind::kMask || origins[id].folded_into) continue;
    const auto cause = std::find_if(roots.begin(), roots.end(),
                                    [&](OriginId root) { return IsResultOf(origins[id], root); });
    if (cause != roots.end()) {
      trace_.Fold(id, *cause);
    } else if (roots.size() >= kMaxSeparateOrigins) {
      trace_.Fold(id, roots.back());
    } else {
      roots.push_back(id);
    }
  }
  for (const OriginId id : std::span(roots).subspan(harmful_.size())) {
    origins[id].outcome = OutcomeOf(origins[id]);
    if (origins[id].outcome == Origin::Outcome::kHarmful) harmful_.push_back(id);
  }
}

void OriginJudge::MarkEscapes(const Run& run) {
  for (TensorId tensor = run.first_tensor; tensor < run.end_tensor; ++tensor) {
    const auto id = trace_.OriginOf(tensor);
    if (!id) continue;
    Origin& origin = trace_.origins()[*id];
    if (origin.kind != Origin::Kind::kMask && !origin.escapes) origin.escapes = Escapes(tensor);
  }
}

bool OriginJudge::Escapes(TensorId tensor) const {
  const DumpNodeId node = survey_.NodeOf(tensor);
  const int64_t step = survey_.dump().StepOf(tensor);
  if (survey_.dump().tensors()[tensor].io == Io::kInput) return !survey_.Output(node, step);
  if (survey_.flow().HasEdges(node)) {
    const auto consumers = survey_.flow().Consumers(node);
    return consumers.empty() ||
           !std::all_of(consumers.begin(), consumers.end(),
                        [&](DumpNodeId consumer) { return IsAbsorbedBy(consumer, tensor); });
  }
  // Without edges, only a later loss or the weights can show that it came to nothing.
  const ProgramRoles& roles = survey_.RolesAround(node);
  if (survey_.roles().IsForward(node)) {
    return !roles.loss || *roles.loss <= node || !survey_.Output(*roles.loss, step);
  }
  return roles.checks_overflow || roles.weights.empty() ||
         !survey_.Output(roles.weights.front(), step);
}

// A consumer that hands the bad values on counts too: its own output is judged in turn.
bool OriginJudge::IsAbsorbedBy(DumpNodeId consumer, TensorId tensor) const {
  const auto output = survey_.Output(consumer, survey_.dump().StepOf(tensor));
  const Traits& traits = survey_.flow().traits(consumer);
  if (!output || survey_.dump().summary(*output) == nullptr || traits.is_optimizer ||
      traits.checks_overflow)
    return false;
  if (survey_.Kinds(*output) != 0) return true;
  const auto operands = survey_.flow().Operands(consumer);
  const bool reads_it = std::any_of(operands.begin(), operands.end(), [&](const Operand& operand) {
    return operand.node == survey_.NodeOf(tensor) &&
           operand.slot == survey_.dump().tensors()[tensor].slot;
  });
  // A finite result that arithmetic rules out means that the dump does not show what was read.
  const bool must_keep =
      survey_.Kinds(tensor) == kPosInf ? traits.keeps_pos_inf : traits.keeps_neg_inf;
  return !reads_it || !must_keep;
}

std::optional<DumpNodeId> OriginJudge::SameCollective(DumpNodeId node, ProgramId other) const {
  const Dump& dump = survey_.dump();
  if (const auto named = dump.FindNode(other, survey_.node(node).name)) return named;
  // Ranks may number their operators differently, but they meet in the same order.
  const auto is_collective = [&](DumpNodeId id) { return survey_.flow().traits(id).is_collective; };
  size_t ordinal = 0;
  for (DumpNodeId id = dump.programs()[survey_.node(node).program].first_node; id < node; ++id) {
    if (is_collective(id)) ++ordinal;
  }
  for (DumpNodeId id = dump.programs()[other].first_node; id < dump.programs()[other].end_node;
       ++id) {
    if (is_collective(id) && ordinal-- == 0) return id;
  }
  return std::nullopt;
}

void OriginJudge::FindSender(OriginId id, std::span<const RunId> runs) {
  const Dump& dump = survey_.dump();
  Origin& origin = trace_.origins()[id];

  const auto fold_into = [&](std::optional<TensorId> tensor) {
    const auto sender = trace_.OriginOf(tensor);
    if (!sender || *sender == id) return false;
    const Origin::Kind kind = trace_.origins()[*sender].kind;
    if (kind == Origin::Kind::kReceived || kind == Origin::Kind::kMask) return false;
    trace_.Fold(id, *sender);
    return true;
  };
  double sum_of_inputs = 0;
  for (const RunId run : runs) {
    const auto peer = SameCollective(origin.node, dump.runs()[run].program);
    if (!peer) continue;
    if (fold_into(survey_.Output(*peer, origin.step))) return;
    for (const Input& input : survey_.InputsOf(*peer, origin.step)) {
      if (fold_into(input.value)) return;
      sum_of_inputs += survey_.Magnitude(input.value).value_or(0);
    }
  }
  const DType dtype = dump.facts(origin.tensor)->dtype;
  if ((origin.made & kNaN) == 0 && sum_of_inputs > Largest(dtype)) {
    origin.kind = Origin::Kind::kComputed;
    origin.cause = &OverflowCause(dtype);
  }
}

bool OriginJudge::IsResultOf(const Origin& origin, OriginId earlier_id) {
  const Origin& earlier = trace_.origins()[earlier_id];
  if (survey_.node(origin.node).name == survey_.node(earlier.node).name) return true;
  if (origin.kind == Origin::Kind::kBatch) return false;
  if (origin.kind == Origin::Kind::kReceived) {
    return earlier.kind == Origin::Kind::kReceived || DoesHarm(earlier);
  }
  if (origin.step == earlier.step && MeetsSameValue(origin, earlier)) return true;
  if (!DoesHarm(earlier)) return false;
  if (origin.IsOverflow() && earlier.IsOverflow()) return true;
  return !survey_.flow().HasEdges(origin.node) || IsDownstream(origin, earlier_id);
}

// The backward pass meets the zero that the forward pass did.
bool OriginJudge::MeetsSameValue(const Origin& origin, const Origin& earlier) const {
  if (survey_.roles().IsForward(origin.node)) return false;
  if (IsInGradientOf(survey_.node(origin.node).name, survey_.node(earlier.node))) return true;
  const auto theirs = survey_.InputsOf(earlier.node, origin.step);
  const auto ours = survey_.InputsOf(origin.node, origin.step);
  return std::any_of(ours.begin(), ours.end(), [&](const Input& input) {
    return input.producer && survey_.node(*input.producer).kind != graph::NodeKind::kConstant &&
           std::any_of(theirs.begin(), theirs.end(),
                       [&](const Input& other) { return other.producer == input.producer; });
  });
}

// A ReLU or a division can turn bad values into finite but wrong ones, which then fail anew.
bool OriginJudge::IsDownstream(const Origin& origin, OriginId earlier) {
  const Dump& dump = survey_.dump();
  const ProgramId program = survey_.node(origin.node).program;
  auto [entry, is_new] = downstream_.try_emplace({earlier, program});
  if (is_new) {
    std::vector<DumpNodeId> tainted;
    const Run& run = dump.RunOf(origin.tensor);
    for (TensorId tensor = run.first_tensor; tensor < run.end_tensor; ++tensor) {
      // This step read a weight as it was before.
      const bool is_state = survey_.flow().IsState(survey_.NodeOf(tensor));
      if (trace_.OriginOf(is_state ? dump.Previous(tensor) : tensor) == earlier) {
        tainted.push_back(survey_.NodeOf(tensor));
      }
    }
    entry->second = survey_.Downstream(program, std::move(tainted));
  }
  return entry->second[origin.node - dump.programs()[program].first_node];
}

Origin::Outcome OriginJudge::OutcomeOf(const Origin& origin) const {
  if (origin.kind == Origin::Kind::kEarlier || origin.loss || origin.weight) {
    return Origin::Outcome::kHarmful;
  }
  // No loss scale is small enough to cure a division by zero.
  const bool is_undefined = origin.cause != nullptr &&
                            origin.cause->family == Cause::Family::kUndefined && !origin.is_guess;
  const bool is_seen_absorbed = !origin.escapes && survey_.flow().HasEdges(origin.node);
  if (!survey_.roles().IsForward(origin.node) && !is_undefined && !is_seen_absorbed &&
      WasUpdateSkipped(origin)) {
    return Origin::Outcome::kSkipped;
  }
  return origin.escapes ? Origin::Outcome::kHarmful : Origin::Outcome::kAbsorbed;
}

// Given that no weight is seen to turn non-finite.
bool OriginJudge::WasUpdateSkipped(const Origin& origin) const {
  const Dump& dump = survey_.dump();
  const ProgramRoles& roles = survey_.RolesAround(origin.node);
  if (roles.checks_overflow) return true;
  const auto has_run = [&](DumpNodeId node) {
    const auto [first, end] = dump.TensorsOf(node, origin.step);
    return first != end;
  };
  if (!roles.optimizers.empty() &&
      std::none_of(roles.optimizers.begin(), roles.optimizers.end(), has_run)) {
    return true;
  }
  const auto is_unchanged = [&](DumpNodeId weight) {
    const auto tensor = survey_.Output(weight, origin.step);
    const auto update = tensor ? UpdateOf(dump, *tensor) : std::nullopt;
    return update && !update->changed;
  };
  if (!roles.weights.empty()) {
    return std::all_of(roles.weights.begin(), roles.weights.end(), is_unchanged);
  }
  // No weights were dumped, but bad ones would show in the next step's loss.
  const auto next_loss = roles.loss ? survey_.Output(*roles.loss, origin.step + 1) : std::nullopt;
  return survey_.ScalarValue(next_loss).has_value();
}

}  // namespace dumplens::diagnose
