#include "core/watch/store.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

namespace dumplens::watch {
namespace {

template <class List>
auto PositionOf(List& list, WatchpointId id) {
  return std::lower_bound(list.begin(), list.end(), id,
                          [](const WatchpointPtr& a, WatchpointId b) { return a->id < b; });
}

bool HasId(const WatchpointList& list, WatchpointId id) {
  const auto position = PositionOf(list, id);
  return position != list.end() && (*position)->id == id;
}

bool CoverSameNodes(NodeRule a, const NodeRule& b) {
  a.watched = b.watched;
  return a == b;
}

}  // namespace

Result<WatchpointPtr> FindWatchpoint(const WatchpointList& list, WatchpointId id) {
  if (HasId(list, id)) return *PositionOf(list, id);
  if (list.empty()) return Fail(Code::kNotFound, "no watchpoint {}; none is set", id);
  std::vector<WatchpointId> ids;
  for (const WatchpointPtr& watchpoint : list) ids.push_back(watchpoint->id);
  return Fail(Code::kNotFound, "no watchpoint {}; the ids are {}", id, fmt::join(ids, ", "));
}

Result<WatchpointId> Store::Add(Watchpoint watchpoint) {
  if (watchpoint.id == 0) watchpoint.id = next_id_;
  const WatchpointId id = watchpoint.id;
  if (id > kLargestId) {
    return Fail(Code::kInvalidArgument, "watchpoint id {} is above {}", id, kLargestId);
  }
  if (HasId(list_, id)) {
    return Fail(Code::kInvalidArgument, "watchpoint id {} is taken; {} is free", id, next_id_);
  }
  next_id_ = std::max(next_id_, id + 1);
  list_.insert(PositionOf(list_, id), std::make_shared<const Watchpoint>(std::move(watchpoint)));
  return id;
}

Status Store::Merge(Watchpoint watchpoint) {
  if (HasId(list_, watchpoint.id)) watchpoint.id = 0;
  DL_TRY(Add(std::move(watchpoint)));
  return {};
}

Status Store::Replace(Watchpoint watchpoint) {
  const WatchpointId id = watchpoint.id;
  DL_TRY(Find(id));
  *PositionOf(list_, id) = std::make_shared<const Watchpoint>(std::move(watchpoint));
  return {};
}

Status Store::EditNodes(WatchpointId id, std::vector<NodeRule> rules) {
  Watchpoint edited = *DL_TRY(Find(id));
  std::unordered_multimap<std::string_view, const NodeRule*> by_name;
  for (const NodeRule& rule : rules) by_name.emplace(rule.node, &rule);
  std::erase_if(edited.nodes, [&](const NodeRule& old) {
    const auto [first, end] = by_name.equal_range(old.node);
    return std::any_of(first, end,
                       [&](const auto& entry) { return CoverSameNodes(old, *entry.second); });
  });
  std::move(rules.begin(), rules.end(), std::back_inserter(edited.nodes));
  return Replace(std::move(edited));
}

Status Store::Remove(WatchpointId id) {
  DL_TRY(Find(id));
  list_.erase(PositionOf(list_, id));
  return {};
}

Changes ChangesBetween(const WatchpointList& before, const WatchpointList& after) {
  Changes changes;
  for (const WatchpointPtr& watchpoint : after) {
    if (std::find(before.begin(), before.end(), watchpoint) == before.end()) {
      changes.set.push_back(watchpoint);
    }
  }
  for (const WatchpointPtr& watchpoint : before) {
    if (!HasId(after, watchpoint->id)) changes.removed.push_back(watchpoint->id);
  }
  return changes;
}

}  // namespace dumplens::watch
