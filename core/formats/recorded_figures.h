#pragma once

#include <optional>

#include "core/dump/records.h"

namespace dumplens {

// The figures that a dumping tool wrote down for a tensor. Any may be missing, NaN or infinite.
struct RecordedFigures {
  std::optional<Scalar> min, max;
  std::optional<double> mean, l2;
  std::optional<uint64_t> nan, pos_inf, neg_inf, zero, negative, positive;

  // The tool's minimum and maximum take in NaN and infinities, so finite ones rule those out.
  bool extremes_show_non_finite = false;
  // The tool said that there is no finite element.
  bool nothing_finite = false;
};

// Keeps only what is known of the finite elements, and infers what it can about the others.
Summary SummaryFromFigures(DType dtype, uint64_t count, const RecordedFigures& figures);

// The figure as `dtype` holds it: a whole number for integers.
Scalar FigureAs(DType dtype, double figure);

}  // namespace dumplens
