#pragma once

#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "core/diagnose/operators.h"
#include "core/dump/dump.h"

namespace dumplens::diagnose {

// One operand of an operator, traced back through Load, Reshape, TupleGetItem and other nodes
// that compute nothing and leave no file.
struct Operand {
  graph::NodeId direct = 0;    // The graph node that the edge names; it has the operand's shape.
  graph::NodeId producer = 0;  // The kernel, parameter or constant behind it.
  uint32_t slot = 0;           // Which of the producer's outputs.
  std::optional<DumpNodeId> node;  // The producer, if it left any tensor.
  // The slot of its `input` file. None for an axis, a shape or another literal in the graph.
  std::optional<uint32_t> input_slot;
};

// The data edges between the nodes of a dump, for every program that has a graph. Building it is
// linear in the graphs and reads no tensor. The dump must outlive it.
class Dataflow {
 public:
  explicit Dataflow(const Dump& dump);

  const Traits& traits(DumpNodeId node) const { return *traits_[node]; }
  bool HasEdges(DumpNodeId node) const;

  // In operand order, tuples flattened, without control edges and side-effect tokens.
  std::span<const Operand> Operands(DumpNodeId node) const { return links_[node].operands; }
  // The nearest dumped nodes on either side, also across kernels that were not dumped.
  std::span<const DumpNodeId> Sources(DumpNodeId node) const { return links_[node].sources; }
  std::span<const DumpNodeId> Consumers(DumpNodeId node) const { return links_[node].consumers; }

  // Whether a parameter lasts from step to step, as a weight does, or is a step's batch.
  bool IsState(DumpNodeId node) const { return links_[node].is_state; }
  // The operator that changes a parameter in place.
  std::optional<DumpNodeId> WriterOf(DumpNodeId node) const { return links_[node].writer; }
  // Also true if that operator left no tensor.
  bool IsWritten(DumpNodeId node) const { return links_[node].is_written; }

  // The producer's tensor that holds what the operand was in `step`. Parameters are saved after
  // the update, so for a weight that is the tensor of the step before, if it was dumped.
  std::optional<TensorId> Produced(const Operand& operand, int64_t step) const;

 private:
  struct Links {
    std::vector<Operand> operands;
    std::vector<DumpNodeId> sources, consumers;
    std::optional<DumpNodeId> writer;
    bool is_state = false, is_written = false;
  };
  class GraphLinker;

  const Dump* dump_;
  std::unordered_map<std::string_view, Traits> traits_by_type_;
  std::vector<const Traits*> traits_;
  std::vector<Links> links_;
};

// Like Dump::Previous, but none across a gap in the dumped steps.
std::optional<TensorId> JustBefore(const Dump& dump, TensorId tensor);

// For a parameter that no graph describes: whether its name is that of a batch.
bool IsBatchName(std::string_view name);

}  // namespace dumplens::diagnose
