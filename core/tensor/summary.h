#pragma once

#include <cstdint>
#include <optional>

#include "core/tensor/elements.h"

namespace dumplens {

// What one pass over a tensor leaves. A figure is empty when its source (a statistics file, a live
// job) did not record it, or when it needs a finite element and there is none.
struct Summary {
  uint64_t count = 0;

  // These six add up to `count`; `negative` and `positive` count finite values.
  std::optional<uint64_t> nan, pos_inf, neg_inf, zero, negative, positive;

  // Over finite values. `deviation` divides by n, as NumPy's std does.
  std::optional<Scalar> min, max;
  std::optional<double> mean, abs_mean, l2, deviation;

  std::optional<uint64_t> first_non_finite;  // Position in C order.

  // Which kinds are present. Set with the counts, and also when a recorded maximum or norm shows
  // them although no counts were kept.
  bool has_nan = false, has_pos_inf = false, has_neg_inf = false;
  // False if the record cannot tell whether the tensor is finite.
  bool finiteness_known = true;

  bool HasInf() const { return has_pos_inf || has_neg_inf; }
  bool HasNonFinite() const { return has_nan || HasInf(); }
  std::optional<uint64_t> FiniteCount() const;
  std::optional<double> MaxMagnitude() const;
};

// How a tensor x differs from its previous value p, over positions where both are finite.
struct Change {
  static constexpr double kAtol = 1e-8;

  uint64_t compared = 0;  // Such positions.
  uint64_t changed = 0;   // All positions where x and p differ; NaN equals NaN.
  double abs_sum = 0;     // Of |x - p|.
  double square_sum = 0;
  double largest = 0;
  // The least rtol with |x - p| <= kAtol + rtol * |p| everywhere, to rounding; may be infinite.
  double least_rtol = 0;

  void Add(std::span<const double> current, std::span<const double> previous);
  void Merge(const Change& other);
};

}  // namespace dumplens
