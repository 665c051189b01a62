#pragma once

#include <array>
#include <cstdint>

#include "core/base/byte_source.h"

namespace dumplens::report {

// FIPS 180-4, for the Content-Security-Policy and for naming the dump that a report came from.
class Sha256 {
 public:
  using Digest = std::array<uint8_t, 32>;

  void Add(ByteView bytes);
  Digest Finish() const;

 private:
  void AddBlock();

  std::array<uint32_t, 8> state_ = {0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a,
                                    0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19};
  std::array<uint8_t, 64> block_{};
  uint64_t length_bytes_ = 0;
};

}  // namespace dumplens::report
