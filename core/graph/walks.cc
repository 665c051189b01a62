#include "core/graph/walks.h"

#include <algorithm>
#include <unordered_set>

namespace dumplens::graph {
namespace {

bool PassesFirstOperandOn(const ScopeTree& tree, TreeId leaf) {
  const std::string_view type = tree.NodeOf(leaf).type;
  return (type == "Load" || type == "Depend") && !tree.inputs().Of(leaf).empty();
}

// The element that a TupleGetItem picks; none for other leaves.
std::optional<uint32_t> PickedSlot(const ScopeTree& tree, TreeId leaf) {
  const std::string_view type = tree.NodeOf(leaf).type;
  const auto inputs = tree.inputs().Of(leaf);
  if ((type != "TupleGetItem" && type != "tuple_getitem") || inputs.size() < 2) return std::nullopt;
  const auto index = tree.GraphOf(leaf)->ConstantValue(tree[inputs[1].node].node);
  if (!index || index->numbers.size() != 1) return std::nullopt;
  const double slot = index->numbers[0];
  if (slot >= 0 && slot <= UINT32_MAX) return static_cast<uint32_t>(slot);
  return std::nullopt;
}

}  // namespace

std::vector<Reached> History(const ScopeTree& tree, TreeId leaf, uint32_t depth) {
  std::vector<Reached> reached = {{leaf, 0}};
  std::unordered_set<TreeId> seen = {leaf};
  for (size_t next = 0; next < reached.size() && reached[next].depth < depth; ++next) {
    const Reached from = reached[next];
    for (const Edge& input : tree.inputs().Of(from.leaf)) {
      if (input.is_control || !seen.insert(input.node).second) continue;
      reached.push_back({input.node, from.depth + 1});
    }
  }
  return reached;
}

Port Origin(const ScopeTree& tree, TreeId leaf) {
  std::optional<uint32_t> slot;
  std::unordered_set<TreeId> seen;  // A damaged graph may have a cycle.
  while (seen.insert(leaf).second) {
    if (!PassesFirstOperandOn(tree, leaf)) {
      const std::optional<uint32_t> picked = slot ? std::nullopt : PickedSlot(tree, leaf);
      if (!picked) break;
      slot = picked;
    }
    leaf = tree.inputs().Of(leaf).front().node;
  }
  return {leaf, slot.value_or(0)};
}

std::vector<Port> Readers(const ScopeTree& tree, Port output) {
  std::vector<TreeId> carriers;  // Leaves whose value is, or holds, that output.
  for (const Edge& copy : tree.CopiesOf(tree[output.leaf].section, tree[output.leaf].node)) {
    carriers.push_back(copy.node);
  }
  const bool is_tuple = tree.Outputs(output.leaf).size() > 1;
  std::vector<Port> readers;
  std::unordered_set<TreeId> seen(carriers.begin(), carriers.end());
  for (size_t next = 0; next < carriers.size(); ++next) {
    const TreeId carrier = carriers[next];
    for (const Edge& consumer : tree.consumers().Of(carrier)) {
      if (consumer.is_control || !seen.insert(consumer.node).second) continue;
      const auto inputs = tree.inputs().Of(consumer.node);
      const auto operand = std::find_if(inputs.begin(), inputs.end(),
                                        [&](const Edge& input) { return input.node == carrier; });
      const bool is_first = operand == inputs.begin();
      if (const auto picked = PickedSlot(tree, consumer.node); picked && is_first) {
        if (*picked == output.slot || !is_tuple) carriers.push_back(consumer.node);
      } else if (is_first && PassesFirstOperandOn(tree, consumer.node)) {
        carriers.push_back(consumer.node);
      } else {
        readers.push_back({consumer.node, static_cast<uint32_t>(operand - inputs.begin())});
      }
    }
  }
  return readers;
}

}  // namespace dumplens::graph
