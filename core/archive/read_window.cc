#include "core/archive/read_window.h"

#include <algorithm>

namespace dumplens {

Result<ByteView> ReadWindow::At(uint64_t offset, size_t length) {
  const uint64_t size = size_bytes();
  if (offset > size || length > size - offset) {
    return Fail(Code::kTruncated, "is cut off: it ends at byte {}, inside a header", size);
  }
  if (offset < start_ || offset + length > start_ + bytes_.size()) {
    const uint64_t wanted = std::min<uint64_t>(std::max(length, chunk_bytes_), size - offset);
    bytes_ = DL_TRY(source_->ReadBytes(offset, wanted));
    start_ = offset;
  }
  return ByteView(bytes_).subspan(static_cast<size_t>(offset - start_), length);
}

Result<ByteView> ReadWindow::UpTo(uint64_t offset, size_t length) {
  if (offset >= size_bytes()) return ByteView();
  return At(offset, static_cast<size_t>(std::min<uint64_t>(length, size_bytes() - offset)));
}

}  // namespace dumplens
