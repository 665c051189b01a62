#include "core/report/sha256.h"

#include <algorithm>

namespace dumplens::report {
namespace {

// The fractional parts of the cube roots of the first 64 primes.
constexpr std::array<uint32_t, 64> kRoundConstants = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2};

uint32_t RotateRight(uint32_t x, unsigned bits) { return x >> bits | x << (32 - bits); }

}  // namespace

void Sha256::Add(ByteView bytes) {
  while (!bytes.empty()) {
    const auto used = static_cast<size_t>(length_bytes_ % block_.size());
    const size_t taken = std::min(bytes.size(), block_.size() - used);
    std::copy_n(bytes.begin(), taken, block_.begin() + used);
    bytes = bytes.subspan(taken);
    length_bytes_ += taken;
    if (used + taken == block_.size()) AddBlock();
  }
}

void Sha256::AddBlock() {
  std::array<uint32_t, 64> words{};
  for (size_t i = 0; i < 16; ++i) words[i] = __builtin_bswap32(Load<uint32_t>(&block_[4 * i]));
  for (size_t i = 16; i < words.size(); ++i) {
    const uint32_t x = words[i - 15], y = words[i - 2];
    words[i] = words[i - 16] + (RotateRight(x, 7) ^ RotateRight(x, 18) ^ x >> 3U) + words[i - 7] +
               (RotateRight(y, 17) ^ RotateRight(y, 19) ^ y >> 10U);
  }
  std::array<uint32_t, 8> working = state_;
  for (size_t i = 0; i < words.size(); ++i) {
    const auto [a, b, c, d, e, f, g, h] = working;
    const uint32_t first = h + (RotateRight(e, 6) ^ RotateRight(e, 11) ^ RotateRight(e, 25)) +
                           ((e & f) ^ (~e & g)) + kRoundConstants[i] + words[i];
    const uint32_t second = (RotateRight(a, 2) ^ RotateRight(a, 13) ^ RotateRight(a, 22)) +
                            ((a & b) ^ (a & c) ^ (b & c));
    working = {first + second, a, b, c, d + first, e, f, g};
  }
  for (size_t i = 0; i < state_.size(); ++i) state_[i] += working[i];
}

Sha256::Digest Sha256::Finish() const {
  Bytes padding = {0x80};
  while ((length_bytes_ + padding.size()) % block_.size() != 56) padding.push_back(0);
  for (int shift = 56; shift >= 0; shift -= 8) {
    padding.push_back(static_cast<uint8_t>(length_bytes_ * 8 >> shift));
  }
  Sha256 padded = *this;
  padded.Add(padding);
  Digest digest{};
  for (size_t i = 0; i < digest.size(); ++i) {
    digest[i] = static_cast<uint8_t>(padded.state_[i / 4] >> (24 - 8 * (i % 4)));
  }
  return digest;
}

}  // namespace dumplens::report
