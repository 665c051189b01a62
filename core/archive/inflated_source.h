#pragma once

#include <memory>

#include "core/archive/inflate_cache.h"
#include "core/archive/read_window.h"

namespace dumplens {

// Deflated members up to this size are inflated in one go, and their CRC is checked at once.
inline constexpr uint64_t kInflateWholeBytes = (uint64_t{16} << 20) + 4096;

// Random access to a deflated zip member or a gzip file. A member's CRC is checked by any read that
// touches its last block.
SourcePtr InflatedSource(SourcePtr packed, FileId file, const FileEntry& entry,
                         std::shared_ptr<InflateCache> cache);

// Inflates a gzip file once from start to end, since nothing else tells its size. What it leaves in
// the cache serves the readers that follow.
class GzipSurvey {
 public:
  GzipSurvey(SourcePtr packed, FileId file, std::shared_ptr<InflateCache> cache);

  // The next block of the contents; a short one is the last. It may suspend.
  Result<ByteView> NextBlock();

  uint64_t size_bytes() const { return inflater_.position(); }
  uint64_t packed_position() const { return inflater_.packed_position(); }
  // After the last block: whether the file ends before the stream does.
  bool is_cut_off() const { return !inflater_.at_end(); }

 private:
  ReadWindow packed_;
  FileId file_;
  std::shared_ptr<InflateCache> cache_;
  Inflater inflater_{Inflater::Framing::kGzip};
  std::shared_ptr<InflatedBlock> block_;
};

}  // namespace dumplens
