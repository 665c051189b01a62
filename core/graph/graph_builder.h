#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "core/graph/graph.h"

namespace dumplens::graph {

// The value of an attribute or a constant.
using Literal =
    std::variant<bool, int64_t, double, std::string, std::vector<int64_t>, std::vector<double>>;

struct OperatorSpec {
  std::string name;  // The full name; its scope is all before the last '/'.
  std::string type;
  std::vector<std::string> inputs = {};  // Names of any nodes, added before or after this one.
  std::vector<std::string> control_inputs = {};
  std::vector<OutputType> outputs = {};
  std::vector<std::pair<std::string, Literal>> attributes = {};
  std::vector<StackFrame> stack = {};  // Innermost first.
};

// Makes a Graph from anything that is not a MindSpore graph file.
//
//   GraphBuilder builder("kernel_graph_0", 0);
//   builder.AddParameter("fc.weight");
//   builder.AddOperator({.name = "Default/MatMul-op0", .type = "MatMul", .inputs = {"fc.weight"}});
//   GraphPtr graph = DL_TRY(std::move(builder).Build());
class GraphBuilder {
 public:
  explicit GraphBuilder(std::string_view name, std::optional<uint32_t> root_id = std::nullopt);

  // In topological order.
  void AddOperator(const OperatorSpec& spec);
  void AddParameter(std::string_view name, const OutputType& type = {});
  void AddConstant(std::string_view name, const std::optional<Literal>& value = std::nullopt);
  void AddResult(std::string_view name);

  // Fails only if the graph is too large.
  Result<GraphPtr> Build() &&;

 private:
  Bytes encoded_;
};

// A bare GraphProto for Graph::Parse that is safe to pass on: it has the shapes of embedded tensors
// but none of their data, and no field that this program does not know.
Bytes EncodeWithoutTensorData(const Graph& graph, bool keep_stacks);

}  // namespace dumplens::graph
