#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/diagnose/finding.h"

namespace dumplens::diagnose {

// The tensors of `dump` at the places that the findings name, each finding's own first.
std::vector<TensorId> CitedTensors(const Dump& dump, std::span<const Finding> findings);

// What the `crc` check says when VerifyCited has left some out.
std::string UnverifiedText(uint64_t count);

}  // namespace dumplens::diagnose
