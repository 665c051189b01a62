#include "core/archive/checksum.h"

#include <algorithm>

#include "core/archive/inflated_source.h"

namespace dumplens {
namespace {

struct CrcProgress {
  SourcePtr source;
  uint64_t position = 0;
  uint32_t crc32 = 0;
};

Status ReadToEnd(CrcProgress& progress, Work& work) {
  constexpr uint64_t kPieceBytes = 256 << 10;
  constexpr uint64_t kAheadBytes = 16 << 20;
  const uint64_t size = progress.source->size_bytes();
  Bytes piece;
  while (progress.position < size) {
    if (progress.position % kAheadBytes == 0) {
      progress.source->Announce(progress.position, 2 * kAheadBytes);
    }
    piece.resize(std::min(kPieceBytes, size - progress.position));
    DL_TRY(progress.source->Read(progress.position, piece));
    progress.crc32 = UpdateCrc32(progress.crc32, piece);
    progress.position += piece.size();
    if (progress.position < size) work.Yield();
  }
  return {};
}

}  // namespace

Status VerifyCrc32(SourcePtr source, uint32_t expected, Work& work, std::string_view key) {
  CrcProgress& progress = work.Keep(key, [&] { return CrcProgress{std::move(source)}; });
  Status verdict = ReadToEnd(progress, work);
  if (verdict) verdict = CompareCrc32(progress.crc32, expected);
  work.Forget(key);
  return verdict;
}

}  // namespace dumplens
