#pragma once

#include <span>
#include <vector>

#include "core/base/work.h"
#include "core/dump/dump.h"

// A flipped bit in an archive can look just like a fault. These check CRCs, and mark what fails as
// damaged. They may suspend, and go on where they stopped.
namespace dumplens {

struct Verification {
  uint64_t damaged = 0;
  uint64_t unverified = 0;
};

Verification VerifyAll(Dump& dump, Work& work);

// For the tensors that a finding rests on, the most important first, once they have been read. Over
// a network it fetches no more than a few MiB.
Verification VerifyCited(Dump& dump, std::span<const TensorId> tensors, Work& work);

}  // namespace dumplens
