#pragma once

#include <string_view>
#include <vector>

#include "core/base/string_pool.h"
#include "core/graph/scope_tree.h"

namespace dumplens::graph {

// A scope tree while it grows: entries have unique labels, but their ids are in no useful order.
class TreeDraft {
 public:
  using Id = uint32_t;

  explicit TreeDraft(size_t expected_entries);

  TreeEntry& operator[](Id id) { return drafts_[id].entry; }
  size_t size() const { return drafts_.size(); }
  StringPool& pool() { return pool_; }

  // Finds or adds the scopes of a path below `top`. A path that starts like the one before costs
  // only the difference.
  Id Scope(Id top, std::string_view path);

  // The length of the path that led to a scope, with a slash after each label.
  size_t PathBytes(Id scope) const { return drafts_[scope].path_bytes; }

  // A label that is taken becomes "(label)" beside a scope, and otherwise gets a number.
  Id Add(Id parent, std::string_view label, TreeEntry::Kind kind);

  // Puts an entry after its siblings, and likewise each of its scopes that has no place yet.
  void Place(Id id);

  // The placed entries, parents before children.
  std::vector<Id> DepthFirst() const;
  NameIndex TakeIndex() { return std::move(by_path_); }

 private:
  struct Draft {
    TreeEntry entry;
    uint32_t hash = 0;
    uint32_t path_bytes = 0;
    Id first_child = kRoot, last_child = kRoot, next_sibling = kRoot;  // kRoot for none.
    bool is_placed = false;
  };
  struct Step {
    size_t path_bytes;
    Id scope;
  };

  // The child with that label, which is added if there is none.
  Id Child(Id parent, std::string_view label, TreeEntry::Kind kind);

  std::vector<Draft> drafts_;
  NameIndex by_path_;
  StringPool pool_;
  uint32_t repeats_ = 0;
  std::string_view last_path_;
  std::vector<Step> last_steps_;  // From the top down along last_path_.
};

}  // namespace dumplens::graph
