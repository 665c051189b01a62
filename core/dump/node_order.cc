#include "core/dump/node_order.h"

#include <optional>

namespace dumplens {

std::vector<uint32_t> MergeOrders(uint32_t count,
                                  const std::vector<std::vector<uint32_t>>& orders) {
  // A circular list, in which `count` stands for both ends.
  std::vector<std::optional<uint32_t>> next(size_t{count} + 1);
  next[count] = count;
  for (const std::vector<uint32_t>& order : orders) {
    uint32_t previous = count;
    for (uint32_t item : order) {
      if (!next[item]) {
        next[item] = next[previous];
        next[previous] = item;
      }
      previous = item;
    }
  }

  std::vector<uint32_t> merged;
  for (uint32_t item = *next[count]; item != count; item = *next[item]) merged.push_back(item);
  for (uint32_t item = 0; item < count; ++item) {
    if (!next[item]) merged.push_back(item);
  }
  return merged;
}

}  // namespace dumplens
