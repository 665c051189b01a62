#pragma once

#include "core/compare/measure.h"

namespace dumplens::compare {

// Compares two tensors by their statistics. The error is a bound from below: tensors can differ
// although their ranges, means and norms agree.
Measurement EstimateFromFacts(const TensorFacts& facts, const TensorFacts& reference);

}  // namespace dumplens::compare
