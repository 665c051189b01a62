#pragma once

#include <string>
#include <vector>

#include "core/watch/hits.h"
#include "proto/live/debugger.pb.h"

namespace dumplens::live {

// A job rejects a reply over 4 MiB, which is about 28,000 nodes, and runs on without the
// watchpoint. So a larger one goes in parts, whose ids are its own plus multiples of this.
inline constexpr uint32_t kPartIdStride = 1 << 20;
inline constexpr size_t kMaxCommandBytes = (4 << 20) - 4096;

// Serialised replies that set the watchpoint on these nodes, one for each part.
std::vector<std::string> SetCommands(const watch::Watchpoint& watchpoint,
                                     std::vector<wire::WatchNode> nodes,
                                     size_t max_bytes = kMaxCommandBytes);
std::string DeleteCommand(watch::WatchpointId id, uint32_t part);

inline watch::WatchpointId WatchpointOf(const wire::WatchpointHit& hit) {
  return static_cast<uint32_t>(hit.id()) % kPartIdStride;
}
watch::Hit ToHit(const wire::WatchpointHit& record, const watch::Watchpoint& watchpoint,
                 TensorId tensor);

}  // namespace dumplens::live
