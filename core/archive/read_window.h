#pragma once

#include "core/base/byte_source.h"

namespace dumplens {

// Turns the many small reads of a walk over headers into few large ones.
class ReadWindow {
 public:
  ReadWindow(SourcePtr source, size_t chunk_bytes)
      : source_(std::move(source)), chunk_bytes_(chunk_bytes) {}

  ByteSource& source() const { return *source_; }
  uint64_t size_bytes() const { return source_->size_bytes(); }

  // Valid until the next call. kTruncated if the range reaches past the end.
  Result<ByteView> At(uint64_t offset, size_t length);
  // Likewise, but cut short at the end of the source.
  Result<ByteView> UpTo(uint64_t offset, size_t length);

 private:
  SourcePtr source_;
  size_t chunk_bytes_;
  uint64_t start_ = 0;
  Bytes bytes_;
};

}  // namespace dumplens
