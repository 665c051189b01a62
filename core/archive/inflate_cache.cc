#include "core/archive/inflate_cache.h"

#include <algorithm>

namespace dumplens {
namespace {

constexpr size_t kMaxCachedBytes = 40 << 20;
// A checkpoint takes 40 KiB.
constexpr size_t kMaxCheckpointsPerFile = 512, kMaxCheckpoints = 768, kLatestCheckpoints = 32;

}  // namespace

InflateCache::BlockPtr InflateCache::FindBlock(FileId file, uint64_t start) {
  const std::lock_guard lock(mutex_);
  const auto found = block_index_.find({file, start});
  if (found == block_index_.end()) return nullptr;
  blocks_.splice(blocks_.begin(), blocks_, found->second);
  return found->second->second;
}

void InflateCache::AddBlock(FileId file, uint64_t start, BlockPtr block) {
  const std::lock_guard lock(mutex_);
  const BlockKey key{file, start};
  if (block_index_.contains(key)) return;
  block_bytes_ += block->bytes().size();
  block_index_[key] = blocks_.emplace(blocks_.begin(), key, std::move(block));
  while (block_bytes_ > kMaxCachedBytes) {
    block_bytes_ -= blocks_.back().second->bytes().size();
    block_index_.erase(blocks_.back().first);
    blocks_.pop_back();
  }
}

InflateCache::Checkpoint InflateCache::FindCheckpoint(FileId file, uint64_t position) {
  const std::lock_guard lock(mutex_);
  Checkpoint best;
  if (const auto grid = grids_.find(file); grid != grids_.end()) {
    grid->second.last_use = ++clock_;
    const auto after = grid->second.checkpoints.upper_bound(position);
    if (after != grid->second.checkpoints.begin()) best = std::prev(after)->second;
  }
  for (const auto& [owner, checkpoint] : latest_) {
    if (owner != file || checkpoint->position() > position) continue;
    if (!best || checkpoint->position() > best->position()) best = checkpoint;
  }
  return best;
}

void InflateCache::AddCheckpoint(FileId file, const Inflater& inflater) {
  Checkpoint checkpoint = std::make_shared<const Inflater>(inflater);
  const std::lock_guard lock(mutex_);
  Grid& grid = grids_[file];
  grid.last_use = ++clock_;
  if (inflater.position() % grid.spacing_bytes == 0) {
    grid.checkpoints.emplace(inflater.position(), std::move(checkpoint));
    TrimGrids(grid);
    return;
  }
  latest_.emplace_back(file, std::move(checkpoint));
  if (latest_.size() > kLatestCheckpoints) latest_.pop_front();
}

void InflateCache::TrimGrids(Grid& grown) {
  if (grown.checkpoints.size() > kMaxCheckpointsPerFile) {
    grown.spacing_bytes *= 2;
    std::erase_if(grown.checkpoints,
                  [&](const auto& item) { return item.first % grown.spacing_bytes != 0; });
  }
  size_t total = 0;
  for (const auto& [file, grid] : grids_) total += grid.checkpoints.size();
  if (total <= kMaxCheckpoints) return;
  grids_.erase(std::min_element(grids_.begin(), grids_.end(), [](const auto& a, const auto& b) {
    return a.second.last_use < b.second.last_use;
  }));
}

}  // namespace dumplens
