#pragma once

#include "core/inspect/subject.h"

namespace dumplens::inspect {

// A rectangle of a Plane.
struct Window {
  uint64_t row = 0, column = 0, rows = 0, columns = 0;
};

// A slice laid out in two dimensions. Of several ranges the last gives the columns and the others
// together the rows; a single range is one column.
class Plane {
 public:
  explicit Plane(Slice slice);

  const Slice& slice() const { return slice_; }
  uint64_t rows() const { return rows_; }
  uint64_t columns() const { return columns_; }
  std::optional<size_t> column_axis() const { return column_axis_; }

  // The part of `window` that is inside the plane.
  Window Clip(Window window) const;
  // The elements of a clipped window, row by row.
  SliceRange RangeOf(const Window& window) const;

 private:
  Slice slice_;
  std::optional<size_t> column_axis_;
  uint64_t rows_ = 1, columns_ = 1;
};

// A window shrunk to at most `width` by `height` pixels, row by row.
struct HeatMap {
  uint32_t width = 0, height = 0;
  // Each pixel is the most alarming element under it: NaN, else the one of largest magnitude.
  std::vector<double> pixels;
};

Result<HeatMap> DrawHeatMap(Subject& subject, const Plane& plane, const Window& window,
                            uint32_t width, uint32_t height, Work& work);

}  // namespace dumplens::inspect
