#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/graph/scope_tree.h"

// The tree as it is drawn: a scope with too many children shows ranges of them, which open in turn.
namespace dumplens::graph {

inline constexpr uint32_t kMaxShownChildren = 300;

// An entry or, if `count` is set, a range of its children, whose path ends like "/[101-200]".
struct Item {
  TreeId id = kRoot;
  uint32_t first = 0, count = 0;

  bool is_range() const { return count > 0; }
};

std::string LabelOf(const ScopeTree& tree, Item item);
std::string PathOf(const ScopeTree& tree, Item item);
std::optional<Item> FindItem(const ScopeTree& tree, std::string_view path);

// It and all under it.
TreeRange RangeOf(const ScopeTree& tree, Item item);
std::vector<Item> ChildrenOf(const ScopeTree& tree, Item item);
// From the top down, without the root and the item itself.
std::vector<Item> AncestorsOf(const ScopeTree& tree, Item item);

// All edges from the leaves of one child to those of another.
struct Bundle {
  uint32_t from = 0, to = 0;  // Positions among the children.
  uint32_t count = 0;
  bool is_control = true;
  std::optional<TreeId> producer;  // If all its data edges start at one leaf.
};

struct Wiring {
  std::vector<Bundle> bundles;
  std::vector<uint32_t> outer_inputs, outer_outputs;  // By child: edges that leave them all.
};

// `children` come from ChildrenOf. Linear in the edges of their leaves.
Wiring WiringOf(const ScopeTree& tree, std::span<const Item> children);

}  // namespace dumplens::graph
