#pragma once

#include <filesystem>
#include <set>

#include "core/index/index_file.h"

namespace dumplens::indexer {

// The folder that an index is written to. It is all that the processes of one run share.
class IndexFolder {
 public:
  static Result<IndexFolder> Create(std::filesystem::path path);

  // Replaces that shard's file, whole or not at all, and gives its size.
  Result<uint64_t> Write(const index::IndexFile& file) const;

  // Looks for the files of the other processes of `own`'s run, and says how many have none yet.
  size_t LookForPeers(const index::Header& own);
  // Those found that see the same ranks.
  const std::set<uint32_t>& peers() const { return peers_; }

  // Deletes what a whole index makes needless: shards that list none but its files, and
  // damaged ones.
  void RemoveSuperseded(const index::IndexFile& whole) const;

 private:
  explicit IndexFolder(std::filesystem::path path) : path_(std::move(path)) {}

  std::filesystem::path path_;
  std::set<uint32_t> peers_, strangers_;
};

}  // namespace dumplens::indexer
