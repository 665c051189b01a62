#pragma once

#include <cstdint>
#include <vector>

namespace dumplens {

// Joins sequences of the items 0 .. count-1 into one order. The first sequence keeps its order; an
// item that first appears in a later one goes right after its predecessor there. Items in no
// sequence come last.
std::vector<uint32_t> MergeOrders(uint32_t count, const std::vector<std::vector<uint32_t>>& orders);

}  // namespace dumplens
