#include "core/graph/scope_tree.h"

#include <algorithm>

namespace dumplens::graph {
namespace {

size_t GraphNodeCount(const Section& section) {
  return section.graph ? section.graph->nodes().size() : 0;
}

}  // namespace

std::span<const TreeId> ScopeTree::Children(TreeId id) const {
  return std::span(children_).subspan(child_starts_[id], child_starts_[id + 1] - child_starts_[id]);
}

uint32_t ScopeTree::LeafCount(TreeRange range) const {
  return leaves_before_[range.end] - leaves_before_[range.first];
}

std::string ScopeTree::Path(TreeId id, TreeId top) const {
  size_t length = 0;
  for (TreeId at = id; at > top; at = entries_[at].parent) length += entries_[at].label.size() + 1;
  if (length == 0) return {};
  std::string path(length - 1, '/');
  for (TreeId at = id; at > top; at = entries_[at].parent) {
    const std::string_view label = entries_[at].label;
    length -= label.size() + 1;
    label.copy(path.data() + length, label.size());
  }
  return path;
}

std::optional<TreeId> ScopeTree::FindPath(std::string_view path, TreeId top) const {
  std::vector<TreeId> above;
  for (TreeId id = top; id != kRoot; id = entries_[id].parent) above.push_back(id);
  uint32_t hash = 0;
  for (; !above.empty(); above.pop_back())
    hash = NameIndex::Hash(entries_[above.back()].label, hash);

  TreeId at = top;
  const auto find_child = [&](std::string_view label) {
    return by_path_.Find(NameIndex::Hash(label, hash), [&](TreeId id) {
      return entries_[id].parent == at && entries_[id].label == label;
    });
  };
  while (!path.empty()) {
    const std::string_view label = path.substr(0, path.find('/'));
    const std::optional<TreeId> child = find_child(label);
    // A parameter's label may hold slashes itself.
    if (!child || entries_[*child].is_leaf()) return find_child(path);
    at = *child;
    hash = NameIndex::Hash(label, hash);
    path.remove_prefix(std::min(label.size() + 1, path.size()));
  }
  return at;
}

std::vector<TreeId> ScopeTree::FindLeaves(std::string_view name) const {
  std::vector<TreeId> leaves;
  for (uint32_t index = 0; index < sections_.size(); ++index) {
    const Section& section = sections_[index];
    std::optional<NodeId> node = section.graph ? section.graph->Find(name) : std::nullopt;
    if (!node) {
      node = loose_by_name_.Find(NameIndex::Hash(name, index), [&](uint32_t at) {
        return at < section.loose.size() && section.loose[at].name == name;
      });
      if (!node) continue;
      *node += static_cast<NodeId>(GraphNodeCount(section));
    }
    for (const Edge& copy : CopiesOf(index, *node)) leaves.push_back(copy.node);
  }
  return leaves;
}

std::span<const Edge> ScopeTree::CopiesOf(uint32_t section, NodeId node) const {
  return copies_.Of(first_node_of_section_[section] + node);
}

const Node& ScopeTree::NodeOf(TreeId leaf) const {
  const TreeEntry& entry = entries_[leaf];
  const Section& section = sections_[entry.section];
  const size_t count = GraphNodeCount(section);
  return entry.node < count ? section.graph->nodes()[entry.node]
                            : section.loose[entry.node - count];
}

const Graph* ScopeTree::GraphOf(TreeId leaf) const {
  const Section& section = sections_[entries_[leaf].section];
  return entries_[leaf].node < GraphNodeCount(section) ? section.graph.get() : nullptr;
}

std::vector<OutputType> ScopeTree::Outputs(TreeId leaf) const {
  const Graph* graph = GraphOf(leaf);
  return graph != nullptr ? graph->Outputs(entries_[leaf].node) : std::vector<OutputType>();
}

bool ScopeTree::IsIn(Category category, TreeId leaf) const {
  const Node& node = NodeOf(leaf);
  if (category == Category::kWeight && node.kind == NodeKind::kParameter &&
      !consumers_.Of(leaf).empty()) {
    return IsWeight(Path(leaf, TopOf(entries_[leaf].section)), node.kind);
  }
  return IsInCategory(category, node.name, node.type, node.kind);
}

}  // namespace dumplens::graph
