#pragma once

#include <string>
#include <vector>

#include "core/graph/graph_builder.h"
#include "core/graph/scope_tree.h"

namespace dumplens::graph {

// One layer, its gradient and its update.
inline GraphPtr TrainingGraph(std::string_view name = "kernel_graph_0") {
  const OutputType matrix{DType::kF32, std::vector<int64_t>{4, 8}};
  GraphBuilder builder(name, 0);
  for (const char* parameter : {"x", "fc.weight", "moments.fc.weight", "unused"}) {
    builder.AddParameter(parameter, matrix);
  }
  builder.AddConstant("cst1", int64_t{1});
  builder.AddOperator(
      {.name = "Default/fc-Dense/MatMul-op0",
       .type = "MatMul",
       .inputs = {"x", "fc.weight"},
       .outputs = {matrix},
       .attributes = {{"transpose_b", true}, {"stride", std::vector<int64_t>{1, 2}}},
       .stack = {{"/env/site-packages/nn/basic.py", 620, "x = self.matmul(x, w)"},
                 {"net.py", 12, "x = self.fc(x) / 2"}}});
  builder.AddOperator({.name = "Default/ReLUV2-op1",
                       .type = "ReLUV2",
                       .inputs = {"Default/fc-Dense/MatMul-op0"},
                       .outputs = {matrix, {DType::kU8, std::nullopt}},
                       .stack = {{"net.py", 13, "x = self.relu(x)"}}});
  builder.AddOperator({.name = "Default/TupleGetItem-op2",
                       .type = "TupleGetItem",
                       .inputs = {"Default/ReLUV2-op1", "cst1"}});
  builder.AddOperator({.name = "Gradients/Default/Mul-op3",
                       .type = "Mul",
                       .inputs = {"Default/TupleGetItem-op2", "Default/TupleGetItem-op2"},
                       .stack = {{"net.py", 12, "x = self.fc(x) / 2"}}});
  builder.AddOperator({.name = "Default/optimizer-Momentum/ApplyMomentum-op4",
                       .type = "ApplyMomentum",
                       .inputs = {"fc.weight", "moments.fc.weight", "Gradients/Default/Mul-op3"},
                       .control_inputs = {"Default/fc-Dense/MatMul-op0"}});
  return *std::move(builder).Build();
}

// Operators of one type, each reading the one before.
inline GraphPtr ChainGraph(const std::vector<std::string>& names) {
  GraphBuilder builder("chain");
  for (size_t at = 0; at < names.size(); ++at) {
    OperatorSpec spec{.name = names[at], .type = "Add"};
    if (at > 0) spec.inputs = {names[at - 1]};
    builder.AddOperator(spec);
  }
  return *std::move(builder).Build();
}

inline ScopeTree TreeOf(const GraphPtr& graph) { return ScopeTree({{"only", 0, graph, {}}}); }

inline std::vector<std::string> PathsOf(const ScopeTree& tree, std::span<const TreeId> ids) {
  std::vector<std::string> paths;
  for (const TreeId id : ids) paths.push_back(tree.Path(id));
  return paths;
}

using Texts = std::vector<std::string>;

}  // namespace dumplens::graph
