#include "core/graph/name_index.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/base/byte_source.h"
#include "core/graph/per_node.h"

namespace dumplens::graph {

// Eight bytes at a time: full names are long, and std::hash takes four in WASM.
DL_PER_NODE uint32_t NameIndex::Hash(std::string_view name, uint32_t seed) {
  constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  uint64_t hash = (uint64_t{seed} << 32 | name.size()) * kGoldenRatio;
  const auto mix = [&hash](uint64_t word) { hash = (hash ^ (hash >> 29) ^ word) * kGoldenRatio; };

  ByteView rest = AsBytes(name);
  for (; rest.size() >= 8; rest = rest.subspan(8)) mix(Load<uint64_t>(rest.data()));
  uint64_t tail = 0;
  for (const uint8_t byte : rest) tail = tail << 8 | byte;
  mix(tail);
  mix(0);
  return static_cast<uint32_t>(hash >> 32);
}

uint32_t NameIndex::Hash(uint32_t first, uint32_t second) {
  const std::array pair = {first, second};
  return Hash({reinterpret_cast<const char*>(pair.data()), sizeof(pair)});
}

void NameIndex::Reserve(size_t count) {
  if (count * 2 <= slots_.size()) return;
  size_t size = std::max<size_t>(slots_.size(), 16);
  while (size < count * 2) size *= 2;
  for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(size))) {
    if (slot.id != kEmpty) Place(slot);
  }
}

void NameIndex::Renumber(std::span<const uint32_t> new_ids) {
  for (Slot& slot : slots_) {
    if (slot.id != kEmpty) slot.id = new_ids[slot.id];
  }
}

void NameIndex::Place(Slot slot) {
  size_t at = slot.hash & mask();
  while (slots_[at].id != kEmpty) at = (at + 1) & mask();
  slots_[at] = slot;
}

}  // namespace dumplens::graph
