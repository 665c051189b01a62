#pragma once

#include <algorithm>
#include <vector>

#include "core/dump/dump.h"

namespace dumplens {

inline bool NeedsScan(const Dump& dump, TensorId id) {
  return dump.facts(id) == nullptr && dump.HasValues(id);
}

// Reading in the order of storage lets a host merge small reads, and a gzip stream go on.
// Repeated tensors are dropped.
inline void SortByStorage(const Dump& dump, std::vector<TensorId>& tensors) {
  const auto place = [&](TensorId id) { return std::pair(dump.tensors()[id].storage.file, id); };
  std::sort(tensors.begin(), tensors.end(), [&](auto a, auto b) { return place(a) < place(b); });
  tensors.erase(std::unique(tensors.begin(), tensors.end()), tensors.end());
}

}  // namespace dumplens
