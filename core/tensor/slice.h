#pragma once

#include <string_view>
#include <vector>

#include "core/tensor/shape.h"

namespace dumplens {

struct AxisSlice {
  uint64_t start = 0;
  int64_t step = 1;
  uint64_t count = 0;
  bool keeps_axis = true;  // False for a plain index.
};

// One entry per axis of the tensor.
using Slice = std::vector<AxisSlice>;

// Python's rules: "[0, :, 2:5]", "-1, ::2", "..., 3". Axes left out at the end are taken whole.
Result<Slice> ParseSlice(std::string_view text, ShapeView shape);

Shape SlicedShape(const Slice& slice);
uint64_t SlicedCount(const Slice& slice);

// The C-order positions, in the whole tensor, of elements [first, first + count) of the slice.
std::vector<uint64_t> SlicePositions(const Slice& slice, ShapeView shape, uint64_t first,
                                     size_t count);

}  // namespace dumplens
