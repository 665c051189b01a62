#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/tensor/dtype.h"

namespace dumplens::graph {

using NodeId = uint32_t;

enum class NodeKind : uint8_t { kOperator, kParameter, kConstant };

struct Node {
  NodeKind kind = NodeKind::kOperator;
  std::string_view name;   // The full name; a parameter's own name; a constant's full name or key.
  std::string_view type;   // The operator type, "Parameter" or "Const".
  std::string_view scope;  // Operators only.
};

struct Edge {
  NodeId node;
  bool is_control = false;
};

struct OutputType {
  DType dtype = DType::kUnknown;
  std::optional<std::vector<int64_t>> shape;  // Negative extents are dynamic.
};

// An attribute's or a constant's value.
struct Value {
  std::string text;             // For people, and equal for equal values: "1e-05", "(1, 1)", "SAME".
  std::vector<double> numbers;  // Its numbers and booleans, flattened; empty for large tensors.
};

struct Attribute {
  std::string name;
  Value value;
};

struct StackFrame {
  std::string file;  // Empty for a line that is only text; `code` then holds it.
  uint32_t line = 0;
  std::string code;
};

// One graph as its file has it: operators in topological order, parameters and constants.
// Immutable, and shared between ranks. The scope tree is built on top of it.
class Graph {
 public:
  std::string_view name() const;
  // The number of the root graph, which names the dump's directory.
  std::optional<uint32_t> root_id() const;

  std::span<const Node> nodes() const;
  size_t operator_count() const;

  // In operand order, with repeats (x * x has two).
  std::span<const Edge> Inputs(NodeId id) const;
  std::span<const Edge> Consumers(NodeId id) const;

  // A parameter wins over the Load operator that has its name.
  std::optional<NodeId> Find(std::string_view name) const;

  // Decoded on demand.
  std::vector<OutputType> Outputs(NodeId id) const;
  std::vector<Attribute> Attributes(NodeId id) const;
  std::optional<Value> ConstantValue(NodeId id) const;
  // Innermost first.
  std::vector<StackFrame> Stack(NodeId id) const;
};

}  // namespace dumplens::graph
