#pragma once

#include <vector>

#include "core/watch/watchpoint.h"

namespace dumplens::watch {

// In a list by id. The error gives the ids that exist.
Result<WatchpointPtr> FindWatchpoint(const WatchpointList& list, WatchpointId id);

// The watchpoints of one session. A change that fails leaves them as they were.
class Store {
 public:
  static constexpr WatchpointId kLargestId = INT32_MAX;  // What a live job accepts.

  // By id. A copy of it is a snapshot: two are equal exactly if nothing was edited in between.
  const WatchpointList& list() const { return list_; }

  Result<WatchpointPtr> Find(WatchpointId id) const { return FindWatchpoint(list_, id); }

  // Ids count from 1 and are not handed out twice. One that is set must be free.
  Result<WatchpointId> Add(Watchpoint watchpoint);
  // Like Add, but one whose id is taken gets another.
  Status Merge(Watchpoint watchpoint);
  // Replaces the one with the same id.
  Status Replace(Watchpoint watchpoint);
  // Appends rules to a watchpoint's nodes, and drops those that they repeat.
  Status EditNodes(WatchpointId id, std::vector<NodeRule> rules);
  Status Remove(WatchpointId id);
  void Clear() { list_.clear(); }

 private:
  WatchpointList list_;
  WatchpointId next_id_ = 1;
};

// What to send to a job that holds `before`, so that it holds `after`.
struct Changes {
  WatchpointList set;
  std::vector<WatchpointId> removed;
};
Changes ChangesBetween(const WatchpointList& before, const WatchpointList& after);

}  // namespace dumplens::watch
