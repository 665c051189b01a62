#pragma once

#include <string_view>

#include "core/base/string_pool.h"
#include "core/graph/graph.h"

namespace dumplens::graph {

// The top scopes of the parameters and constants that no operator is known to read.
inline constexpr std::string_view kLooseParameters = "Parameters", kLooseConstants = "Constants";

// Where a node goes in the scope tree, before aggregation.
struct NodePath {
  std::string_view scope, label;
  bool is_full_name = false;  // Scope and label are the two parts of the node's name.
};

// Texts that are not parts of the node's own are made in `pool`.
NodePath PathOfOperator(const Graph& graph, NodeId id, StringPool& pool);

// For a node without edges, whose name is all that is known: a full name, a file's flattened
// spelling of one, or a parameter's dotted name.
NodePath PathOfLooseNode(const Node& node, StringPool& pool);

}  // namespace dumplens::graph
