#pragma once

#include <vector>

#include "core/graph/scope_tree.h"

namespace dumplens::graph {

// The order in which MindInsight makes the entries of a tree, which shows in its lists and walks.
// In each section: operators and parameters outside aggregations, each aggregation after its
// members, the scopes, and last the constants.
class CreationOrder {
 public:
  explicit CreationOrder(const ScopeTree& tree);

  // Every entry but the root.
  const std::vector<TreeId>& entries() const { return entries_; }
  void Sort(std::vector<TreeId>& ids) const;

  // A leaf's distinct neighbours, as MindInsight lists them.
  std::vector<Edge> Inputs(TreeId leaf) const;
  std::vector<Edge> Consumers(TreeId leaf) const;

  // Every leaf, breadth first over inputs and then consumers, from each section's first operator.
  std::vector<TreeId> BreadthFirst() const;

 private:
  void AddSection(TreeId top);
  void Add(TreeId id);
  bool IsAdded(TreeId id) const;

  const ScopeTree& tree_;
  std::vector<TreeId> entries_;
  std::vector<uint32_t> positions_;  // By tree id.
};

// Steps through CreationOrder::BreadthFirst. There is nothing past either end.
class BreadthFirstWalk {
 public:
  explicit BreadthFirstWalk(const ScopeTree& tree);

  // No leaf stands for the place before the first.
  std::optional<TreeId> After(std::optional<TreeId> leaf) const;
  std::optional<TreeId> Before(std::optional<TreeId> leaf) const;

 private:
  std::vector<TreeId> leaves_;
  std::vector<uint32_t> positions_;  // By tree id.
};

}  // namespace dumplens::graph
