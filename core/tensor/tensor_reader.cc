#include "core/tensor/tensor_reader.h"

#include <algorithm>
#include <numeric>

#include "core/base/text.h"

namespace dumplens {
namespace {

// Scattered elements are read together while the gaps between them are cheaper than another read.
constexpr uint64_t kLargestGapBytes = 4 << 10;
constexpr uint64_t kLargestReadBytes = 4 << 20;
// Positions cost eight bytes each, so long reads of scattered elements go in batches.
constexpr size_t kGatherBatch = 1 << 18;

// How many elements the storage spans, gaps and padding included.
Result<uint64_t> StoredSpan(const TensorLayout& layout, uint64_t count) {
  if (layout.device_position) return layout.stored_count;
  if (layout.strides.empty() || count == 0) return count;
  if (layout.strides.size() != layout.shape.size()) {
    return Fail(Code::kDamaged, "strides {} do not fit shape {}", ToString(layout.strides),
                ToString(layout.shape));
  }
  uint64_t span = 1;
  for (size_t axis = 0; axis < layout.shape.size(); ++axis) {
    uint64_t reach = 0;
    if (__builtin_mul_overflow(layout.shape[axis] - 1, layout.strides[axis], &reach) ||
        __builtin_add_overflow(span, reach, &span)) {
      return Fail(Code::kTooLarge, "strides {} overflow", ToString(layout.strides));
    }
  }
  return span;
}

void ToLittleEndian(DType dtype, std::span<uint8_t> packed) {
  const size_t width = ElementBytes(dtype) / (IsComplex(dtype) ? 2 : 1);
  for (size_t at = 0; at < packed.size(); at += width) {
    std::reverse(packed.data() + at, packed.data() + at + width);
  }
}

}  // namespace

Result<TensorReader> TensorReader::Make(SourcePtr source, TensorLayout layout) {
  DL_TRY(PayloadBytes(layout.shape, layout.dtype));
  const uint64_t count = *ElementCount(layout.shape);
  const uint64_t span = DL_TRY(StoredSpan(layout, count));
  const uint64_t needed = DL_TRY(PayloadBytes({&span, 1}, layout.dtype));
  const uint64_t size = source->size_bytes();
  const uint64_t present = size - std::min(size, layout.offset_bytes);
  if (needed > present) {
    return Fail(Code::kTruncated, "truncated: {} of shape {} needs {} bytes, but only {} are there",
                Name(layout.dtype), ToString(layout.shape), needed, present);
  }
  if (!layout.strides.empty() && layout.strides == COrderStrides(layout.shape)) {
    layout.strides.clear();
  }
  return TensorReader(std::move(source), std::move(layout), count);
}

TensorReader::TensorReader(SourcePtr source, TensorLayout layout, uint64_t count)
    : source_(std::move(source)), layout_(std::move(layout)), count_(count) {}

Status TensorReader::ReadPacked(uint64_t first, std::span<uint8_t> out) {
  if (out.empty()) return {};
  const size_t width = ElementBytes(dtype());
  if (width == 0) return Fail(Code::kUnsupported, "{} values are not read", Name(dtype()));
  const size_t count = out.size() / width;
  if (first > count_ || count > count_ - first) {
    return Fail(Code::kInvalidArgument, "element {} is outside shape {}", first + count - 1,
                ToString(shape()));
  }
  if (IsCOrder()) {
    DL_TRY(source_->Read(layout_.offset_bytes + first * width, out));
    if (layout_.big_endian) ToLittleEndian(dtype(), out);
    return {};
  }
  std::vector<uint64_t> positions;
  for (size_t done = 0; done < count; done += positions.size()) {
    positions.resize(std::min(kGatherBatch, count - done));
    std::iota(positions.begin(), positions.end(), first + done);
    DL_TRY(GatherInto(positions, out.subspan(done * width, positions.size() * width)));
  }
  return {};
}

Status TensorReader::ReadDoubles(uint64_t first, std::span<double> out) {
  Bytes packed(out.size() * std::max(1U, ElementBytes(dtype())));
  DL_TRY(ReadPacked(first, packed));
  Widen(dtype(), packed, out);
  return {};
}

Result<Elements> TensorReader::Gather(std::span<const uint64_t> positions) {
  if (!IsNumeric(dtype())) return Fail(Code::kUnsupported, "{} values are not read", Name(dtype()));
  for (uint64_t position : positions) {
    if (position < count_) continue;
    return Fail(Code::kInvalidArgument, "element {} is outside shape {}", position,
                ToString(shape()));
  }
  Elements elements{dtype(), Bytes(positions.size() * ElementBytes(dtype()))};
  DL_TRY(GatherInto(positions, elements.bytes));
  return elements;
}

Result<Elements> TensorReader::ReadSlice(const Slice& slice, uint64_t max_elements) {
  const uint64_t count = SlicedCount(slice);
  if (count > max_elements) {
    return Fail(Code::kTooLarge, "the slice has {}; at most {} are given at once",
                Counted(count, "element"), Counted(max_elements, "element"));
  }
  return Gather(SlicePositions(slice, shape(), 0, count));
}

void TensorReader::Announce(uint64_t first, uint64_t count) {
  if (!IsCOrder()) return;
  const uint64_t width = ElementBytes(dtype());
  count = std::min(count, count_ - std::min(first, count_));
  if (count > 0) source_->Announce(layout_.offset_bytes + first * width, count * width);
}

std::optional<TensorReader> TensorReader::InStorageOrder() const {
  if (layout_.strides.empty() || layout_.strides != FortranStrides(shape())) return std::nullopt;
  TensorLayout transposed = layout_;
  std::reverse(transposed.shape.begin(), transposed.shape.end());
  transposed.strides.clear();
  return TensorReader(source_, std::move(transposed), count_);
}

std::vector<uint64_t> TensorReader::StoredPositions(std::span<const uint64_t> positions) const {
  std::vector<uint64_t> stored(positions.begin(), positions.end());
  if (IsCOrder()) return stored;
  Shape index;
  for (size_t i = 0; i < positions.size(); ++i) {
    const bool is_next_in_row = i > 0 && positions[i] == positions[i - 1] + 1 && !index.empty() &&
                                ++index.back() < shape().back();
    if (!is_next_in_row) index = Unravel(positions[i], shape());
    stored[i] = layout_.device_position ? layout_.device_position(index)
                                        : std::inner_product(index.begin(), index.end(),
                                                             layout_.strides.begin(), uint64_t{0});
  }
  return stored;
}

Status TensorReader::GatherInto(std::span<const uint64_t> positions, std::span<uint8_t> out) {
  const uint64_t width = ElementBytes(dtype());
  const std::vector<uint64_t> stored = StoredPositions(positions);
  std::vector<uint32_t> order(stored.size());
  std::iota(order.begin(), order.end(), 0);
  if (!std::is_sorted(stored.begin(), stored.end())) {
    std::sort(order.begin(), order.end(), [&](auto a, auto b) { return stored[a] < stored[b]; });
  }
  const auto offset_of = [&](size_t i) { return layout_.offset_bytes + stored[order[i]] * width; };

  struct Read {
    size_t first, end;  // In `order`.
    uint64_t offset, length;
  };
  std::vector<Read> reads;
  for (size_t first = 0, end = 0; first < order.size(); first = end) {
    for (++end; end < order.size() && offset_of(end) - offset_of(end - 1) <= kLargestGapBytes &&
                offset_of(end) - offset_of(first) < kLargestReadBytes;) {
      ++end;
    }
    reads.push_back({first, end, offset_of(first), offset_of(end - 1) + width - offset_of(first)});
    source_->Announce(reads.back().offset, reads.back().length);
  }

  Bytes buffer;
  for (const Read& read : reads) {
    buffer.resize(read.length);
    DL_TRY(source_->Read(read.offset, buffer));
    for (size_t i = read.first; i < read.end; ++i) {
      std::memcpy(&out[order[i] * width], &buffer[offset_of(i) - read.offset], width);
    }
  }
  if (layout_.big_endian) ToLittleEndian(dtype(), out);
  return {};
}

}  // namespace dumplens
