#include "core/tensor/slice.h"

#include <algorithm>

#include "core/base/text.h"

namespace dumplens {
namespace {

constexpr std::string_view kEllipsis = "...";

Result<std::optional<int64_t>> ParseBound(std::string_view text) {
  text = Trim(text);
  if (text.empty()) return std::optional<int64_t>();
  const std::optional<int64_t> value = ParseSigned(text.starts_with('+') ? text.substr(1) : text);
  if (!value || *value == INT64_MIN) {
    return Fail(Code::kInvalidArgument, "'{}' is not a whole number", text);
  }
  return value;
}

Result<AxisSlice> ParseIndex(std::string_view text, size_t axis, int64_t extent) {
  const std::optional<int64_t> index = DL_TRY(ParseBound(text));
  if (!index) return Fail(Code::kInvalidArgument, "the entry for axis {} is empty", axis);
  if (*index >= extent || *index < -extent) {
    return Fail(Code::kInvalidArgument, "index {} is outside axis {}, which has {}", *index, axis,
                Counted(extent, "element"));
  }
  return AxisSlice{static_cast<uint64_t>(*index < 0 ? *index + extent : *index), 1, 1, false};
}

Result<AxisSlice> ParseRange(const std::vector<std::string_view>& parts, int64_t extent) {
  if (parts.size() > 3) return Fail(Code::kInvalidArgument, "a range is start:stop:step");
  const int64_t step = parts.size() == 3 ? DL_TRY(ParseBound(parts[2])).value_or(1) : 1;
  if (step == 0) return Fail(Code::kInvalidArgument, "a step cannot be 0");

  const int64_t lowest = step > 0 ? 0 : -1;
  const int64_t highest = extent + lowest;
  const auto clamp = [&](std::optional<int64_t> bound, int64_t fallback) {
    return bound ? std::clamp(*bound < 0 ? *bound + extent : *bound, lowest, highest) : fallback;
  };
  const int64_t start = clamp(DL_TRY(ParseBound(parts[0])), step > 0 ? lowest : highest);
  const int64_t stop = clamp(DL_TRY(ParseBound(parts[1])), step > 0 ? highest : lowest);
  const int64_t span = step > 0 ? stop - start : start - stop;
  if (span <= 0) return AxisSlice{};
  return AxisSlice{static_cast<uint64_t>(start), step,
                   static_cast<uint64_t>((span - 1) / std::abs(step) + 1)};
}

// One entry for each axis.
Result<std::vector<std::string_view>> SplitEntries(std::string_view text, size_t rank) {
  text = Trim(text);
  if (text.starts_with('[') && text.ends_with(']')) text = Trim(text.substr(1, text.size() - 2));
  if (text.size() > 1 && text.ends_with(',')) text.remove_suffix(1);
  std::vector<std::string_view> entries;
  if (!text.empty()) entries = Split(text, ',');
  for (std::string_view& entry : entries) entry = Trim(entry);

  auto gap = std::find(entries.begin(), entries.end(), kEllipsis);
  if (gap != entries.end()) gap = entries.erase(gap);
  if (entries.size() > rank) {
    return Fail(Code::kInvalidArgument, "it has {} entries for {} axes", entries.size(), rank);
  }
  entries.insert(gap, rank - entries.size(), ":");
  return entries;
}

Result<Slice> ParseAxes(std::string_view text, ShapeView shape) {
  Slice slice;
  for (std::string_view entry : DL_TRY(SplitEntries(text, shape.size()))) {
    const size_t axis = slice.size();
    const auto extent = static_cast<int64_t>(std::min<uint64_t>(shape[axis], INT64_MAX));
    const std::vector<std::string_view> parts = Split(entry, ':');
    slice.push_back(
        DL_TRY(parts.size() == 1 ? ParseIndex(entry, axis, extent) : ParseRange(parts, extent)));
  }
  return slice;
}

}  // namespace

Result<Slice> ParseSlice(std::string_view text, ShapeView shape) {
  Result<Slice> slice = ParseAxes(text, shape);
  if (slice) return slice;
  return Fail(Code::kInvalidArgument, "slice '{}' does not fit shape {}: {}", text, ToString(shape),
              slice.error().message);
}

Shape SlicedShape(const Slice& slice) {
  Shape shape;
  for (const AxisSlice& axis : slice) {
    if (axis.keeps_axis) shape.push_back(axis.count);
  }
  return shape;
}

uint64_t SlicedCount(const Slice& slice) {
  uint64_t count = 1;
  for (const AxisSlice& axis : slice) count *= axis.count;
  return count;
}

std::vector<uint64_t> SlicePositions(const Slice& slice, ShapeView shape, uint64_t first,
                                     size_t count) {
  // Negative steps wrap around in unsigned arithmetic, and so come out right.
  Shape counts;
  Shape jumps = COrderStrides(shape);
  uint64_t position = 0;
  for (size_t axis = 0; axis < slice.size(); ++axis) {
    counts.push_back(slice[axis].count);
    position += slice[axis].start * jumps[axis];
    jumps[axis] *= static_cast<uint64_t>(slice[axis].step);
  }
  Shape index = Unravel(first, counts);
  for (size_t axis = 0; axis < slice.size(); ++axis) position += index[axis] * jumps[axis];

  std::vector<uint64_t> positions(count);
  for (uint64_t& next : positions) {
    next = position;
    for (size_t axis = slice.size(); axis-- > 0;) {
      position += jumps[axis];
      if (++index[axis] < counts[axis]) break;
      position -= jumps[axis] * counts[axis];
      index[axis] = 0;
    }
  }
  return positions;
}

}  // namespace dumplens
