#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/diagnose/dataflow.h"
#include "core/diagnose/finding.h"

namespace dumplens::diagnose {

// How a weight changed in one step.
struct Update {
  bool changed = false;
  bool is_exact = false;  // Else it is estimated from statistics, and `ratio` is a lower bound.
  // The norm of the change over the norm before. None if that was zero or not finite.
  std::optional<double> ratio;
};

// The extremes of a tensor move by no more than its elements do.
Update UpdateFromStatistics(const Summary& now, const Summary& before);

// None unless the step just before was dumped too.
std::optional<Update> UpdateOf(const Dump& dump, TensorId weight);

// The same tensor in each step that has it: at most `limit` of them, around `tensor`.
std::vector<TensorId> AcrossSteps(const Dump& dump, TensorId tensor, size_t limit = SIZE_MAX);

// The largest finite magnitude of a tensor over the steps near it.
Series MagnitudeSeries(const Dump& dump, TensorId tensor, std::string label);

// The most points that a series in a finding has.
inline constexpr size_t kMaxSeriesPoints = 64;

}  // namespace dumplens::diagnose
