#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace dumplens::graph {

// Finds an id by a name that is stored elsewhere. It is one flat array of hashes and ids, where
// std::unordered_map would allocate once for each of a million nodes.
class NameIndex {
 public:
  static uint32_t Hash(std::string_view name, uint32_t seed = 0);
  static uint32_t Hash(uint32_t first, uint32_t second);

  void Reserve(size_t count);

  // `is_it(id)` says whether an id with that hash has the name sought.
  template <class IsIt>
  std::optional<uint32_t> Find(uint32_t hash, IsIt is_it) const {
    if (slots_.empty()) return std::nullopt;
    for (size_t at = hash & mask(); slots_[at].id != kEmpty; at = (at + 1) & mask()) {
      if (slots_[at].hash == hash && is_it(slots_[at].id)) return slots_[at].id;
    }
    return std::nullopt;
  }

  // Gives the id that has the name already, or else adds and gives `id`.
  template <class IsIt>
  uint32_t FindOrAdd(uint32_t hash, uint32_t id, IsIt is_it) {
    if (const auto found = Find(hash, is_it)) return *found;
    if (++count_ * 2 > slots_.size()) Reserve(count_);
    Place({hash, id});
    return id;
  }

  // Replaces each id by `new_ids[id]`.
  void Renumber(std::span<const uint32_t> new_ids);

 private:
  static constexpr uint32_t kEmpty = UINT32_MAX;

  struct Slot {
    uint32_t hash = 0;
    uint32_t id = kEmpty;
  };

  size_t mask() const { return slots_.size() - 1; }
  void Place(Slot slot);

  std::vector<Slot> slots_;  // A power of two, at most half full.
  size_t count_ = 0;
};

}  // namespace dumplens::graph
