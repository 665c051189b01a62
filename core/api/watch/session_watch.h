#pragma once

#include <string>
#include <vector>

#include "core/api/session.h"
#include "core/watch/marks.h"
#include "core/watch/store.h"

namespace dumplens::api {

inline watch::Store& Watchpoints(Session& session) { return session.State<watch::Store>(); }

// Store::Add and Store::EditNodes, after checking that the nodes, ranks and graphs exist.
Result<watch::WatchpointId> AddWatchpoint(Session& session, watch::Watchpoint watchpoint);
Status EditWatchedNodes(Session& session, watch::WatchpointId id,
                        std::vector<watch::NodeRule> rules);

// The recommended watchpoints that have nodes here, not yet added. Their ids are 0.
std::vector<watch::Watchpoint> RecommendedWatchpoints(Session& session, bool with_initialization);

// The mark of every node of a rank's scope tree, by its id in the tree. Cached; the reference
// holds until the next call.
const std::vector<watch::Mark>& MarksOf(Session& session, const watch::Watchpoint& watchpoint,
                                        uint32_t rank);

// A watched node as a live job wants it named.
struct WatchedLeaf {
  std::string full_name, type, graph_name;
};
// In the order of the tree, without constants.
std::vector<WatchedLeaf> WatchedLeaves(Session& session, const watch::Watchpoint& watchpoint,
                                       uint32_t rank = 0);

}  // namespace dumplens::api
