#include "core/diagnose/roles.h"

#include <algorithm>

#include "core/base/text.h"

namespace dumplens::diagnose {
namespace {

bool MentionsAny(std::string_view name, std::initializer_list<std::string_view> parts) {
  return std::any_of(parts.begin(), parts.end(),
                     [&](std::string_view part) { return ContainsIgnoringCase(name, part); });
}

bool IsLossScaleName(std::string_view name) {
  return MentionsAny(name, {"scale_sense", "loss_scale", "scale_value"});
}

bool IsReductionToLoss(std::string_view type) {
  return IsAmong(CanonicalType(type), "reducemean reducesum") ||
         MentionsAny(type, {"loss", "entropy"});
}

}  // namespace

bool IsLayerWeightName(std::string_view name) {
  return MentionsAny(name.substr(name.rfind('.') + 1),
                     {"weight", "bias", "gamma", "kernel", "embedding_table"}) ||
         name.ends_with(".beta");
}

bool IsOptimizerStateName(std::string_view name) {
  const size_t dot = name.find('.');
  return dot != std::string_view::npos &&
         IsAmong(
             name.substr(0, dot),
             "moment moments moment1 moment2 adam_m adam_v lamb_m lamb_v vhat accum accum_update "
             "accu_grads mean_square mean_grad stat linear_accum exp_avg exp_avg_sq ema");
}

bool IsLearningRateName(std::string_view name) {
  return name == "lr" || name.ends_with(".lr") || ContainsIgnoringCase(name, "learning_rate");
}

bool IsInLossScope(std::string_view name) {
  // The cell that joins a network and its loss, `network-WithLossCell`, encloses both.
  const auto segments = Split(name, '/');
  return std::any_of(segments.begin(), segments.end(), [](std::string_view segment) {
    return MentionsAny(segment, {"loss", "criterion", "penalty"}) &&
           !MentionsAny(segment, {"withloss", "loss_scal", "lossscal"});
  });
}

Roles::Roles(const Dump& dump, const Dataflow& flow)
    : dump_(&dump),
      flow_(&flow),
      programs_(dump.programs().size()),
      phases_(dump.nodes().size(), Phase::kForward),
      output_facts_(dump.nodes().size()) {
  for (TensorId id = 0; id < dump.tensors().size(); ++id) {
    const TensorRecord& tensor = dump.tensors()[id];
    if (tensor.io == Io::kOutput && output_facts_[tensor.node] == nullptr) {
      output_facts_[tensor.node] = dump.facts(id);
    }
  }
  for (ProgramId id = 0; id < programs_.size(); ++id) {
    const Program& program = dump.programs()[id];
    ProgramRoles& roles = programs_[id];
    for (DumpNodeId node = program.first_node; node < program.end_node; ++node) {
      if (dump.nodes()[node].kind != graph::NodeKind::kParameter) continue;
      (flow.IsState(node) ? roles.state : roles.batch).push_back(node);
      if (IsLossScaleName(dump.nodes()[node].name)) roles.loss_scale = node;
    }
    FindOperators(program, roles);
    std::copy_if(roles.state.begin(), roles.state.end(), std::back_inserter(roles.weights),
                 [&](DumpNodeId node) { return IsWeight(node); });
  }
}

bool Roles::IsMatrix(DumpNodeId node) const {
  const TensorFacts* facts = output_facts_[node];
  return facts != nullptr && std::count_if(facts->shape.begin(), facts->shape.end(),
                                           [](uint64_t extent) { return extent > 1; }) >= 2;
}

bool Roles::IsFloatScalar(DumpNodeId node) const {
  const TensorFacts* facts = output_facts_[node];
  return facts != nullptr && IsFloat(facts->dtype) && facts->summary && facts->summary->count == 1;
}

// Without scopes or edges: after the last reduction to a loss that precedes a gradient operator.
DumpNodeId Roles::EndOfForwardByOrder(const Program& program) const {
  std::optional<DumpNodeId> last_loss;
  for (DumpNodeId node = program.first_node; node < program.end_node; ++node) {
    const DumpNode& entry = dump_->nodes()[node];
    if (entry.name.starts_with("Gradients")) return node;
    if (flow_->traits(node).is_gradient) return last_loss ? *last_loss + 1 : node;
    if (IsFloatScalar(node) && IsReductionToLoss(entry.type)) last_loss = node;
  }
  return program.end_node;
}

Phase Roles::FindPhase(DumpNodeId node, const ProgramRoles& roles,
                       DumpNodeId end_of_forward) const {
  const std::string_view name = dump_->nodes()[node].name;
  const Traits& traits = flow_->traits(node);
  if (traits.is_optimizer || name.find("optimizer-") != std::string_view::npos) {
    return Phase::kUpdate;
  }
  if (traits.is_gradient || name.starts_with("Gradients") ||
      name.find(".backward") != std::string_view::npos ||
      name.find(".parameters_grad") != std::string_view::npos) {
    return Phase::kBackward;
  }
  if (name.find(".forward") != std::string_view::npos) return Phase::kForward;
  if (!flow_->HasEdges(node)) return node < end_of_forward ? Phase::kForward : Phase::kBackward;
  Phase phase = Phase::kForward;
  for (const DumpNodeId source : flow_->Sources(node)) {
    phase = std::max(phase, source == roles.loss_scale ? Phase::kBackward : phases_[source]);
  }
  return phase;
}

void Roles::FindOperators(const Program& program, ProgramRoles& roles) {
  const DumpNodeId end_of_forward = EndOfForwardByOrder(program);
  int best_loss_score = 0;
  for (DumpNodeId node = program.first_node; node < program.end_node; ++node) {
    const DumpNode& entry = dump_->nodes()[node];
    if (entry.kind != graph::NodeKind::kOperator) continue;
    const Traits& traits = flow_->traits(node);
    phases_[node] = FindPhase(node, roles, end_of_forward);
    roles.has_edges |= flow_->HasEdges(node);
    roles.has_backward |= phases_[node] == Phase::kBackward;
    roles.checks_overflow |= traits.checks_overflow;
    if (traits.is_optimizer) roles.optimizers.push_back(node);
    if (!IsForward(node) || !IsFloatScalar(node) || traits.written_operands != 0) continue;
    // The last scalar of the forward pass, and for choice one that is called a loss.
    const int score = ContainsIgnoringCase(entry.name, "loss") ? 2 : 1;
    if (score >= best_loss_score) roles.loss = node;
    best_loss_score = std::max(best_loss_score, score);
  }
}

bool Roles::IsWeight(DumpNodeId node) const {
  const TensorFacts* facts = output_facts_[node];
  const std::string_view name = dump_->nodes()[node].name;
  if (facts == nullptr || !IsFloat(facts->dtype) || IsFloatScalar(node) ||
      IsOptimizerStateName(name) || IsLearningRateName(name) ||
      MentionsAny(name, {"moving_", "running_"})) {
    return false;
  }
  const auto readers = flow_->Consumers(node);
  return !flow_->HasEdges(node) || std::any_of(readers.begin(), readers.end(),
                                               [&](DumpNodeId other) { return IsForward(other); });
}

}  // namespace dumplens::diagnose
