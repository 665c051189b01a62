#pragma once

#include <deque>
#include <list>
#include <map>
#include <memory>
#include <mutex>

#include "core/archive/file_table.h"
#include "core/archive/inflater.h"

namespace dumplens {

// Inflated bytes. Unlike a vector it is not zeroed before it is filled.
class InflatedBlock {
 public:
  explicit InflatedBlock(size_t size) : data_(new uint8_t[size]), size_(size) {}
  std::span<uint8_t> bytes() { return {data_.get(), size_}; }
  ByteView bytes() const { return {data_.get(), size_}; }

 private:
  std::unique_ptr<uint8_t[]> data_;  // NOLINT(*-avoid-c-arrays): owns uninitialised memory.
  size_t size_;
};

// What the readers of one table's compressed files leave for each other, in bounded memory: recent
// blocks, and checkpoints to inflate from. Safe from several threads.
class InflateCache {
 public:
  using BlockPtr = std::shared_ptr<const InflatedBlock>;
  using Checkpoint = std::shared_ptr<const Inflater>;

  // Long streams are inflated in blocks of this size, and checkpoints lie between blocks.
  static constexpr size_t kBlockBytes = 1 << 20;

  BlockPtr FindBlock(FileId file, uint64_t start);
  void AddBlock(FileId file, uint64_t start, BlockPtr block);

  // The last one at or before `position`; null if there is none.
  Checkpoint FindCheckpoint(FileId file, uint64_t position);
  // Keeps it for good if it lies on the file's grid, and otherwise among the latest few.
  void AddCheckpoint(FileId file, const Inflater& inflater);

 private:
  using BlockKey = std::pair<FileId, uint64_t>;
  using BlockList = std::list<std::pair<BlockKey, BlockPtr>>;

  struct Grid {
    uint64_t spacing_bytes = kBlockBytes;  // Doubles whenever there are too many.
    std::map<uint64_t, Checkpoint> checkpoints;
    uint64_t last_use = 0;
  };

  void TrimGrids(Grid& grown);

  std::mutex mutex_;
  BlockList blocks_;  // Most recently used first.
  std::map<BlockKey, BlockList::iterator> block_index_;
  size_t block_bytes_ = 0;
  std::map<FileId, Grid> grids_;
  std::deque<std::pair<FileId, Checkpoint>> latest_;
  uint64_t clock_ = 0;
};

}  // namespace dumplens
