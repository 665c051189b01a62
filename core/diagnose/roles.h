#pragma once

#include <optional>
#include <vector>

#include "core/diagnose/dataflow.h"

namespace dumplens::diagnose {

enum class Phase : uint8_t { kForward, kBackward, kUpdate };

// What the nodes of one program do in training.
struct ProgramRoles {
  std::optional<DumpNodeId> loss, loss_scale;
  std::vector<DumpNodeId> batch;       // The step's inputs.
  std::vector<DumpNodeId> state;       // Every parameter that lasts from step to step.
  std::vector<DumpNodeId> weights;     // The floating state that the forward pass reads.
  std::vector<DumpNodeId> optimizers;  // The operators that update them.
  bool has_edges = false;
  bool has_backward = false;
  bool checks_overflow = false;
};

// Tells forward from backward and weights from other parameters, by edges where there are some
// and otherwise by names and order. It uses the facts of the tensors scanned so far.
class Roles {
 public:
  Roles(const Dump& dump, const Dataflow& flow);

  const ProgramRoles& of(ProgramId program) const { return programs_[program]; }
  Phase PhaseOf(DumpNodeId node) const { return phases_[node]; }
  bool IsForward(DumpNodeId node) const { return phases_[node] == Phase::kForward; }
  // Those of the node's first output, in the first step that has them.
  const TensorFacts* OutputFacts(DumpNodeId node) const { return output_facts_[node]; }
  bool IsMatrix(DumpNodeId node) const;

 private:
  bool IsFloatScalar(DumpNodeId node) const;
  DumpNodeId EndOfForwardByOrder(const Program& program) const;
  Phase FindPhase(DumpNodeId node, const ProgramRoles& roles, DumpNodeId end_of_forward) const;
  void FindOperators(const Program& program, ProgramRoles& roles);
  bool IsWeight(DumpNodeId node) const;

  const Dump* dump_;
  const Dataflow* flow_;
  std::vector<ProgramRoles> programs_;
  std::vector<Phase> phases_;
  std::vector<const TensorFacts*> output_facts_;
};

// These go by a parameter's name alone.
bool IsLayerWeightName(std::string_view name);
bool IsOptimizerStateName(std::string_view name);
bool IsLearningRateName(std::string_view name);

// Whether an operator's scope is that of a loss function or a penalty.
bool IsInLossScope(std::string_view name);

}  // namespace dumplens::diagnose
