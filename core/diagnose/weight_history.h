#pragma once

#include <optional>
#include <span>

#include "core/diagnose/survey.h"

namespace dumplens::diagnose {

// A program's weights or, if no parameter was dumped, the optimizers whose outputs they are.
const std::vector<DumpNodeId>& TrackedWeights(const Survey& survey, ProgramId program);

// How one weight fared over some steps.
struct WeightHistory {
  DumpNodeId node = 0;
  TensorId first = 0;   // Its tensor in the first of them.
  size_t compared = 0;  // Steps that could be compared with the one before.
  bool changed = false;
  bool is_exact = true;  // Whether the comparisons were of values, not of statistics.
  double largest_ratio = 0;
  std::optional<DumpNodeId> optimizer;
};

// One entry for each of TrackedWeights that was dumped in those steps.
std::vector<WeightHistory> WeightHistories(const Survey& survey, ProgramId program,
                                           std::span<const int64_t> steps);

}  // namespace dumplens::diagnose
