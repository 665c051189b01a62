#pragma once

#include <span>
#include <vector>

#include "core/diagnose/finding.h"

namespace dumplens::diagnose {

// The tensors of `dump` at the places that the findings name, each finding's own first.
std::vector<TensorId> CitedTensors(const Dump& dump, std::span<const Finding> findings);

}  // namespace dumplens::diagnose
