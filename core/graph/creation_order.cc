#include "core/graph/creation_order.h"

#include <algorithm>
#include <tuple>
#include <unordered_set>

namespace dumplens::graph {
namespace {

constexpr uint32_t kNoPosition = UINT32_MAX;

bool IsConstant(const ScopeTree& tree, TreeId id) {
  return tree[id].is_leaf() && tree.NodeOf(id).kind == NodeKind::kConstant;
}

bool IsAggregated(const ScopeTree& tree, TreeId id) {
  return tree[tree[id].parent].kind == TreeEntry::Kind::kAggregation;
}

std::vector<Edge> DistinctEdges(std::span<const Edge> edges) {
  std::vector<Edge> distinct;
  std::unordered_set<TreeId> seen;
  for (const Edge& edge : edges) {
    if (seen.insert(edge.node).second) distinct.push_back(edge);
  }
  return distinct;
}

}  // namespace

CreationOrder::CreationOrder(const ScopeTree& tree)
    : tree_(tree), positions_(tree.entries().size(), kNoPosition) {
  positions_[kRoot] = 0;
  for (uint32_t section = 0; section < tree.sections().size(); ++section) {
    AddSection(tree.TopOf(section));
  }
}

void CreationOrder::AddSection(TreeId top) {
  // (aggregation + 1, whether it is the aggregation itself, serial, id)
  std::vector<std::tuple<uint32_t, bool, uint32_t, TreeId>> early;
  for (TreeId id = top + 1; id < tree_[top].end; ++id) {
    const TreeEntry& entry = tree_[id];
    if (entry.kind == TreeEntry::Kind::kAggregation) {
      early.emplace_back(entry.serial + 1, true, 0, id);
    } else if (entry.is_leaf() && !IsConstant(tree_, id)) {
      const uint32_t group = IsAggregated(tree_, id) ? tree_[entry.parent].serial + 1 : 0;
      early.emplace_back(group, false, entry.serial, id);
    }
  }
  std::sort(early.begin(), early.end());
  for (const auto& key : early) Add(std::get<3>(key));

  std::vector<TreeId> scopes;
  for (const auto& key : early) {
    TreeId scope = tree_[std::get<3>(key)].parent;
    if (tree_[scope].kind == TreeEntry::Kind::kAggregation) scope = tree_[scope].parent;
    for (; !IsAdded(scope); scope = tree_[scope].parent) scopes.push_back(scope);
    for (; !scopes.empty(); scopes.pop_back()) Add(scopes.back());
  }
  for (const auto& key : early) {
    for (const Edge& input : tree_.inputs().Of(std::get<3>(key))) Add(input.node);
  }
  for (TreeId id = top; id < tree_[top].end; ++id) Add(id);  // Constants that nothing reads.
}

bool CreationOrder::IsAdded(TreeId id) const { return positions_[id] != kNoPosition; }

void CreationOrder::Add(TreeId id) {
  if (IsAdded(id)) return;
  entries_.push_back(id);
  positions_[id] = static_cast<uint32_t>(entries_.size());
}

void CreationOrder::Sort(std::vector<TreeId>& ids) const {
  std::sort(ids.begin(), ids.end(),
            [this](TreeId a, TreeId b) { return positions_[a] < positions_[b]; });
}

// MindInsight moves an input to the end each time it renames it: a parameter when it is copied,
// any leaf when it joins an aggregation, and a constant last of all.
std::vector<Edge> CreationOrder::Inputs(TreeId leaf) const {
  const auto last_renamed = [this](const Edge& input) -> uint32_t {
    if (IsConstant(tree_, input.node)) return kNoPosition;
    if (IsAggregated(tree_, input.node)) return 1 + positions_[input.node];
    return tree_.NodeOf(input.node).kind == NodeKind::kParameter ? 1 : 0;
  };
  std::vector<Edge> inputs = DistinctEdges(tree_.inputs().Of(leaf));
  std::stable_sort(inputs.begin(), inputs.end(),
                   [&](const Edge& a, const Edge& b) { return last_renamed(a) < last_renamed(b); });
  return inputs;
}

std::vector<Edge> CreationOrder::Consumers(TreeId leaf) const {
  std::vector<Edge> consumers = DistinctEdges(tree_.consumers().Of(leaf));
  std::sort(consumers.begin(), consumers.end(), [this](const Edge& a, const Edge& b) {
    return positions_[a.node] < positions_[b.node];
  });
  return consumers;
}

std::vector<TreeId> CreationOrder::BreadthFirst() const {
  std::vector<TreeId> order;  // Its tail is the queue.
  std::vector<bool> is_queued(positions_.size());
  const auto enqueue = [&](TreeId leaf) {
    if (!is_queued[leaf]) order.push_back(leaf);
    is_queued[leaf] = true;
  };
  const auto walk_from = [&](TreeId start) {
    size_t next = order.size();
    for (enqueue(start); next < order.size(); ++next) {
      for (const Edge& input : Inputs(order[next])) enqueue(input.node);
      for (const Edge& consumer : Consumers(order[next])) enqueue(consumer.node);
    }
  };
  for (const TreeId id : entries_) {
    if (!tree_[id].is_leaf()) continue;
    const auto first_node = tree_.CopiesOf(tree_[id].section, 0);
    if (!first_node.empty()) walk_from(first_node.front().node);
    walk_from(id);
  }
  return order;
}

BreadthFirstWalk::BreadthFirstWalk(const ScopeTree& tree)
    : leaves_(CreationOrder(tree).BreadthFirst()), positions_(tree.entries().size()) {
  for (uint32_t at = 0; at < leaves_.size(); ++at) positions_[leaves_[at]] = at;
}

std::optional<TreeId> BreadthFirstWalk::After(std::optional<TreeId> leaf) const {
  const uint32_t next = leaf ? positions_[*leaf] + 1 : 0;
  return next < leaves_.size() ? std::optional(leaves_[next]) : std::nullopt;
}

std::optional<TreeId> BreadthFirstWalk::Before(std::optional<TreeId> leaf) const {
  if (!leaf || positions_[*leaf] == 0) return std::nullopt;
  return leaves_[positions_[*leaf] - 1];
}

}  // namespace dumplens::graph
