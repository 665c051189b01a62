#include "core/tensor/summary.h"

#include <algorithm>
#include <cmath>

namespace dumplens {

std::optional<uint64_t> Summary::FiniteCount() const {
  if (nan && pos_inf && neg_inf) return count - *nan - *pos_inf - *neg_inf;
  if (finiteness_known && !HasNonFinite()) return count;
  return std::nullopt;
}

std::optional<double> Summary::MaxMagnitude() const {
  if (!min || !max) return std::nullopt;
  return std::max(std::abs(ToDouble(*min)), std::abs(ToDouble(*max)));
}

void Change::Add(std::span<const double> current, std::span<const double> previous) {
  Change part;
  part.least_rtol = least_rtol;
  for (size_t i = 0; i < current.size(); ++i) {
    const double now = current[i];
    const double before = previous[i];
    if (!std::isfinite(now) || !std::isfinite(before)) {
      part.changed += now != before && !(std::isnan(now) && std::isnan(before)) ? 1 : 0;
      continue;
    }
    const double distance = std::abs(now - before);
    ++part.compared;
    part.changed += distance != 0 ? 1 : 0;
    part.abs_sum += distance;
    part.square_sum += distance * distance;
    part.largest = std::max(part.largest, distance);
    // Divides only for a new record, which is rare.
    if (distance - kAtol > part.least_rtol * std::abs(before)) {
      part.least_rtol = (distance - kAtol) / std::abs(before);
    }
  }
  Merge(part);
}

void Change::Merge(const Change& other) {
  compared += other.compared;
  changed += other.changed;
  abs_sum += other.abs_sum;
  square_sum += other.square_sum;
  largest = std::max(largest, other.largest);
  least_rtol = std::max(least_rtol, other.least_rtol);
}

}  // namespace dumplens
