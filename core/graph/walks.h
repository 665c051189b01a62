#pragma once

#include <vector>

#include "core/graph/scope_tree.h"

namespace dumplens::graph {

struct Reached {
  TreeId leaf;
  uint32_t depth;
};

// The leaf and, nearest first, all that its data comes from within `depth` edges.
std::vector<Reached> History(const ScopeTree& tree, TreeId leaf, uint32_t depth);

// An output of a leaf, or one of its operands.
struct Port {
  TreeId leaf;
  uint32_t slot;
};

// Where the value of a leaf was computed: behind any TupleGetItem, Load and Depend, which only pass
// it on.
Port Origin(const ScopeTree& tree, TreeId leaf);

// The operands that take one output, found through the same nodes and from every copy.
std::vector<Port> Readers(const ScopeTree& tree, Port output);

}  // namespace dumplens::graph
