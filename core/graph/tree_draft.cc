#include "core/graph/tree_draft.h"

#include <algorithm>

namespace dumplens::graph {

TreeDraft::TreeDraft(size_t expected_entries) {
  drafts_.reserve(expected_entries);
  by_path_.Reserve(expected_entries);
  drafts_.push_back({.is_placed = true});
}

TreeDraft::Id TreeDraft::Scope(Id top, std::string_view path) {
  if (last_steps_.empty() || last_steps_.front().scope != top) last_steps_ = {{0, top}};
  const auto is_shared = [&](size_t bytes) {
    return bytes <= path.size() && (bytes == path.size() || path[bytes] == '/') &&
           path.substr(0, bytes) == last_path_.substr(0, bytes);
  };
  while (last_steps_.size() > 1 && !is_shared(last_steps_.back().path_bytes)) {
    last_steps_.pop_back();
  }
  last_path_ = path;

  for (size_t at = last_steps_.back().path_bytes; at < path.size(); ++at) {
    const std::string_view label = path.substr(at, path.find('/', at) - at);
    if (label.empty()) continue;
    at += label.size();
    const Id parent = last_steps_.back().scope;
    const Id scope = Child(parent, label, TreeEntry::Kind::kScope);
    drafts_[scope].entry.spells_name = true;
    drafts_[scope].path_bytes =
        drafts_[parent].path_bytes + static_cast<uint32_t>(label.size()) + 1;
    last_steps_.push_back({at, scope});
  }
  return last_steps_.back().scope;
}

TreeDraft::Id TreeDraft::Add(Id parent, std::string_view label, TreeEntry::Kind kind) {
  const auto id = static_cast<Id>(drafts_.size());
  const Id holder = Child(parent, label, kind);
  if (holder == id) return id;
  if (!drafts_[holder].entry.is_leaf()) label = pool_.Copy(fmt::format("({})", label));
  for (std::string_view unique = label; Child(parent, unique, kind) != id;) {
    unique = pool_.Copy(fmt::format("{}#{}", label, ++repeats_));
  }
  return id;
}

TreeDraft::Id TreeDraft::Child(Id parent, std::string_view label, TreeEntry::Kind kind) {
  const uint32_t hash = NameIndex::Hash(label, drafts_[parent].hash);
  const auto next = static_cast<Id>(drafts_.size());
  const Id id = by_path_.FindOrAdd(hash, next, [&](Id other) {
    return drafts_[other].entry.parent == parent && drafts_[other].entry.label == label;
  });
  if (id == next) {
    const uint32_t section = drafts_[parent].entry.section;
    drafts_.push_back({{.label = label, .parent = parent, .section = section, .kind = kind}, hash});
  }
  return id;
}

void TreeDraft::Place(Id id) {
  for (; !drafts_[id].is_placed; id = drafts_[id].entry.parent) {
    drafts_[id].is_placed = true;
    Draft& parent = drafts_[drafts_[id].entry.parent];
    (parent.last_child == kRoot ? parent.first_child : drafts_[parent.last_child].next_sibling) =
        id;
    parent.last_child = id;
  }
}

std::vector<TreeDraft::Id> TreeDraft::DepthFirst() const {
  std::vector<Id> order;
  order.reserve(drafts_.size());
  Id at = kRoot;
  do {
    order.push_back(at);
    if (drafts_[at].first_child != kRoot) {
      at = drafts_[at].first_child;
      continue;
    }
    while (at != kRoot && drafts_[at].next_sibling == kRoot) at = drafts_[at].entry.parent;
    at = drafts_[at].next_sibling;
  } while (at != kRoot);
  return order;
}

}  // namespace dumplens::graph
