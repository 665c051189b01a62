#include "core/formats/recorded_figures.h"

#include <algorithm>
#include <cmath>

namespace dumplens {
namespace {

std::optional<double> FigureAsDouble(const std::optional<Scalar>& figure) {
  return figure ? std::optional(ToDouble(*figure)) : std::nullopt;
}

bool IsFiniteFigure(std::optional<double> figure) { return figure && std::isfinite(*figure); }
bool IsNanFigure(std::optional<double> figure) { return figure && std::isnan(*figure); }
bool IsInfiniteFigure(std::optional<double> figure) { return figure && std::isinf(*figure); }

// For a record without all three counts of NaN and infinities.
void InferNonFinite(const RecordedFigures& figures, Summary& summary) {
  const std::optional<double> min = FigureAsDouble(figures.min), max = FigureAsDouble(figures.max);
  summary.has_pos_inf |= IsInfiniteFigure(max) && *max > 0;
  summary.has_neg_inf |= IsInfiniteFigure(min) && *min < 0;
  summary.has_nan |= IsNanFigure(min) || IsNanFigure(max) || IsNanFigure(figures.l2);
  if (figures.nothing_finite && summary.count > 0 && !summary.HasNonFinite()) {
    const bool is_infinite = IsInfiniteFigure(figures.l2) || figures.nan == 0U;
    (is_infinite ? summary.has_pos_inf : summary.has_nan) = true;
  }
  // An infinite norm or mean proves nothing: the sum may have overflowed.
  const bool shown_finite =
      IsFiniteFigure(figures.l2) ||
      (figures.extremes_show_non_finite && IsFiniteFigure(min) && IsFiniteFigure(max));
  summary.finiteness_known = summary.HasNonFinite() || shown_finite;
}

}  // namespace

Summary SummaryFromFigures(DType dtype, uint64_t count, const RecordedFigures& figures) {
  Summary summary;
  summary.count = count;
  summary.nan = figures.nan;
  summary.pos_inf = figures.pos_inf;
  summary.neg_inf = figures.neg_inf;
  summary.zero = figures.zero;
  summary.negative = figures.negative;
  summary.positive = figures.positive;
  const bool is_integral = IsNumeric(dtype) && !IsFloat(dtype) && !IsComplex(dtype);
  if (is_integral || count == 0) summary.nan = summary.pos_inf = summary.neg_inf = 0;

  summary.has_nan = summary.nan > 0U;
  summary.has_pos_inf = summary.pos_inf > 0U;
  summary.has_neg_inf = summary.neg_inf > 0U;
  if (!summary.nan || !summary.pos_inf || !summary.neg_inf) InferNonFinite(figures, summary);
  if (count == 0) return summary;

  if (IsFiniteFigure(FigureAsDouble(figures.min))) summary.min = figures.min;
  if (IsFiniteFigure(FigureAsDouble(figures.max))) summary.max = figures.max;
  if (IsFiniteFigure(figures.mean)) summary.mean = figures.mean;
  if (IsFiniteFigure(figures.l2)) summary.l2 = figures.l2;
  return summary;
}

Scalar FigureAs(DType dtype, double figure) {
  const bool is_integral =
      dtype == DType::kBool || IsSignedInteger(dtype) || IsUnsignedInteger(dtype);
  if (is_integral && std::abs(figure) < 0x1p63 && figure == std::trunc(figure)) {
    return static_cast<int64_t>(figure);
  }
  return figure;
}

}  // namespace dumplens
