#pragma once

#include <set>
#include <vector>

#include "core/dump/dump.h"

namespace dumplens::index {

// ScanCost, plus the opening of its file and a parameter's step before.
uint64_t IndexingCost(const Dump& dump, TensorId id);

// Cuts the dump into `count` shares of about equal cost, and gives the tensors of one of them in
// execution order. Every process that sees the same files cuts alike. A node's steps stay together,
// because a parameter is compared with its step before.
std::vector<TensorId> TensorsOfShare(const Dump& dump, uint32_t share, uint32_t count);

// Equal for processes that see the same ranks.
uint64_t ViewOf(const Dump& dump);

// True if the dump itself shows that ranks of its job lie elsewhere.
bool LacksRanks(const Dump& dump);

// Whether process `self` takes over the share of a process that does not see these files. Those
// that do are `present`. Someone takes it even if the processes disagree on who is present.
bool IsHeir(uint32_t self, uint32_t share, const std::set<uint32_t>& present);

}  // namespace dumplens::index
