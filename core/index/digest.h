#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace dumplens::index {

// A 64-bit hash that is the same on every host, as std::hash is not. Stored indexes depend on it.
// It guards against accidents, not against an adversary.
class Digest {
 public:
  Digest& Add(uint64_t word) {
    // SplitMix64's finaliser.
    state_ = (state_ ^ word) + 0x9e3779b97f4a7c15;
    state_ = (state_ ^ (state_ >> 30)) * 0xbf58476d1ce4e5b9;
    state_ = (state_ ^ (state_ >> 27)) * 0x94d049bb133111eb;
    state_ ^= state_ >> 31;
    return *this;
  }

  Digest& Add(std::string_view text) {
    for (size_t at = 0; at < text.size(); at += sizeof(uint64_t)) {
      uint64_t word = 0;
      std::memcpy(&word, text.data() + at, std::min(sizeof(word), text.size() - at));
      Add(word);
    }
    return Add(uint64_t{text.size()});
  }

  uint64_t value() const { return state_; }

 private:
  uint64_t state_ = 0;
};

}  // namespace dumplens::index
