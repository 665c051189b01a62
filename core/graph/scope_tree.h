#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/graph/category.h"
#include "core/graph/graph.h"

namespace dumplens::graph {

// A position in ScopeTree::entries(). Ids count depth first, so what lies under an entry follows
// it.
using TreeId = uint32_t;
inline constexpr TreeId kRoot = 0;

struct TreeRange {
  TreeId first = 0, end = 0;
  bool Contains(TreeId id) const { return id >= first && id < end; }
};

// What one graph adds to a tree.
struct Section {
  std::string name;  // Its top scope, if the tree has several sections.
  uint32_t graph_id = 0;
  GraphPtr graph;           // Null if the dump has only names.
  std::vector<Node> loose;  // Nodes that the graph lacks. Their texts must outlive the tree.
};

struct TreeEntry {
  enum class Kind : uint8_t { kScope, kAggregation, kLeaf };

  std::string_view label;
  TreeId parent = kRoot;
  TreeId end = 0;  // One past its last descendant.
  uint32_t section = 0;
  NodeId node = 0;      // A leaf's: in the section's graph, or counting on into `loose`.
  uint32_t serial = 0;  // Orders leaves, and aggregations, as MindInsight makes them.
  Kind kind = Kind::kScope;
  // True for a scope that is part of full names, and for a leaf whose full name is the labels of
  // those scopes and its own.
  bool spells_name = false;
  bool label_is_name = false;  // As a parameter's usually is.
  bool is_first_copy = true;   // Parameters and constants have a leaf in each scope that uses them.

  bool is_leaf() const { return kind == Kind::kLeaf; }
};

// Nodes arranged by the scopes in their names, with MindInsight's names for everything: five or
// more nodes of one type in a scope form an aggregation, "Default/Cast[6]_0". An entry's path is
// its "tree name". Children are in topological order. Parameters and constants that nothing reads
// have scopes of their own. Immutable.
class ScopeTree {
 public:
  explicit ScopeTree(std::vector<Section> sections);
  ScopeTree(const ScopeTree&) = delete;  // The entries point into it.
  ScopeTree& operator=(const ScopeTree&) = delete;

  std::span<const Section> sections() const { return sections_; }
  // The entry that holds a section: the root, if it is the only one.
  TreeId TopOf(uint32_t section) const {
    return sections_.size() > 1 ? Children(kRoot)[section] : 0;
  }

  std::span<const TreeEntry> entries() const { return entries_; }
  const TreeEntry& operator[](TreeId id) const { return entries_[id]; }
  std::span<const TreeId> Children(TreeId id) const;
  // The entry and all under it.
  TreeRange Subtree(TreeId id) const { return {id, entries_[id].end}; }
  uint32_t LeafCount(TreeRange range) const;

  // From below `top`, which is one of its ancestors.
  std::string Path(TreeId id, TreeId top = kRoot) const;
  std::optional<TreeId> FindPath(std::string_view path, TreeId top = kRoot) const;
  // Every leaf of the nodes with this full name, in the order of the tree.
  std::vector<TreeId> FindLeaves(std::string_view name) const;
  // The leaves of one node; `node` is as in TreeEntry.
  std::span<const Edge> CopiesOf(uint32_t section, NodeId node) const;

  // The rest are for leaves.
  const Node& NodeOf(TreeId leaf) const;
  // Null for a loose node.
  const Graph* GraphOf(TreeId leaf) const;
  std::vector<OutputType> Outputs(TreeId leaf) const;
  // A parameter is judged by the scope of this copy.
  bool IsIn(Category category, TreeId leaf) const;

  // Edges between leaves; inputs are in operand order, with repeats.
  const Adjacency& inputs() const { return inputs_; }
  const Adjacency& consumers() const { return consumers_; }

 private:
  friend class TreeBuilder;

  std::vector<Section> sections_;
  std::vector<TreeEntry> entries_;
  std::vector<char> labels_;  // In the order of the entries, which is how a search reads them.
  std::vector<uint32_t> child_starts_, leaves_before_;
  std::vector<TreeId> children_;
  Adjacency inputs_, consumers_;
  NameIndex by_path_;  // By the hash of the label, seeded with the parent's.

  // The nodes of all sections in one numbering, each with its leaves.
  std::vector<uint32_t> first_node_of_section_;
  Adjacency copies_;
  NameIndex loose_by_name_;  // Gives a position in Section::loose; seeded with the section.
};

}  // namespace dumplens::graph
