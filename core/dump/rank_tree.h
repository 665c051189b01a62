#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/dump/dump.h"
#include "core/graph/scope_view.h"

namespace dumplens {

// The scope tree of one rank, over its graphs and whatever it dumped that they lack, with the way
// from leaves to dumped nodes.
class RankTree {
 public:
  struct Link {
    graph::TreeId leaf;
    DumpNodeId node;
  };

  RankTree(const Dump& dump, uint32_t rank, std::shared_ptr<const graph::ScopeTree> tree);

  uint32_t rank() const { return rank_; }
  const graph::ScopeTree& tree() const { return *tree_; }

  // The dumped nodes of these leaves, by leaf. A leaf has one for each net that dumped it.
  std::span<const Link> LinksIn(graph::TreeRange range) const;
  std::span<const Link> LinksOf(graph::TreeId leaf) const { return LinksIn({leaf, leaf + 1}); }

  // What a user's name stands for: a path, or else every leaf of the node that has this full name
  // or ends in it. The error offers similar names.
  Result<std::vector<graph::Item>> Resolve(std::string_view name) const;
  // The leaves of the node with this full name or unambiguous ending.
  Result<std::vector<graph::TreeId>> ResolveNode(std::string_view name) const;

 private:
  uint32_t rank_;
  std::shared_ptr<const graph::ScopeTree> tree_;
  std::vector<Link> links_;
};

// Builds each rank's tree when it is first wanted. Ranks with the same graphs and names share one.
// It serves one dump, which must outlive it.
class RankTrees {
 public:
  // By default the lowest rank; a dump without ranks has an empty tree.
  Result<const RankTree*> Of(const Dump& dump, std::optional<uint32_t> rank = std::nullopt);

 private:
  std::map<uint32_t, RankTree> by_rank_;
  std::vector<std::shared_ptr<const graph::ScopeTree>> distinct_;
};

}  // namespace dumplens
