#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/dump/records.h"
#include "core/watch/condition.h"

namespace dumplens::watch {

struct Parameter {
  std::string name;
  double value = 0;
  bool disabled = false;
  const ParameterSpec* spec = nullptr;  // Set by Criterion::Make.

  bool operator==(const Parameter&) const = default;
};

// A condition with valid parameters.
class Criterion {
 public:
  // With no threshold given, the condition's default applies if it has one. The error names the
  // parameter and what would be valid.
  static Result<Criterion> Make(const Condition& condition, std::vector<Parameter> parameters);

  const Condition& condition() const { return *condition_; }
  // In the order given, at most kMaxParameters.
  const std::vector<Parameter>& parameters() const { return parameters_; }

  // The value given, or else the default of a hidden parameter.
  std::optional<double> Value(std::string_view name) const;

  // What a live job needs: every parameter in the engine's order, the unused ones disabled.
  std::vector<Parameter> WireParameters() const;

  // "tensor_too_large (max_gt 100)".
  std::string Text() const;

 private:
  Criterion(const Condition& condition, std::vector<Parameter> parameters)
      : condition_(&condition), parameters_(std::move(parameters)) {}

  const Condition* condition_;
  std::vector<Parameter> parameters_;
};

// Adds nodes to a watchpoint or takes them out. Of the rules that cover a node, the last counts.
struct NodeRule {
  // A node or a scope, by tree name, full name or unambiguous ending. Empty: the whole graph.
  std::string node;
  bool watched = true;
  // These three narrow a scope; a node that is named itself always counts.
  graph::Category category = graph::Category::kTensor;
  std::vector<std::string> types;  // Operator types, in any case; empty for all.
  std::string contains;            // A part of the name, in any case.
  Io io = Io::kOutput;
  std::vector<uint32_t> ranks, graphs;  // Empty for all; `graphs` holds ids of root graphs.

  bool operator==(const NodeRule&) const = default;
};

using WatchpointId = uint32_t;

struct Watchpoint {
  WatchpointId id = 0;  // 0 lets the store choose.
  std::string name;     // Optional.
  Criterion criterion;
  std::vector<NodeRule> nodes;
};

// Watchpoints are immutable once stored; an edit makes a new one.
using WatchpointPtr = std::shared_ptr<const Watchpoint>;
using WatchpointList = std::vector<WatchpointPtr>;

// The rule for every node of the condition's kind.
NodeRule DefaultNodes(const Condition& condition);

}  // namespace dumplens::watch
