#include "core/compare/error_meter.h"

#include <algorithm>
#include <cmath>

#include "core/inspect/cells.h"
#include "core/tensor/kernels.h"

namespace dumplens::compare {
namespace {

constexpr size_t kSmallBlock = 128;

size_t CountOf(PackedBlock block) { return block.bytes.size() / ElementBytes(block.dtype); }

PackedBlock PartOf(PackedBlock block, size_t first, size_t count) {
  const size_t width = ElementBytes(block.dtype);
  return {block.dtype, block.bytes.subspan(first * width, count * width)};
}

Elements CopyOf(PackedBlock block) {
  return {block.dtype, {block.bytes.begin(), block.bytes.end()}};
}

bool AreSameBytes(PackedBlock a, PackedBlock b) {
  return a.dtype == b.dtype && std::memcmp(a.bytes.data(), b.bytes.data(), a.bytes.size()) == 0;
}

void Raise(Peak& peak, double error, uint64_t position) {
  if (error > peak.error) peak = {error, position};
}

}  // namespace

double ValueErrors::RelativeL2() const { return sums.dd == 0 ? 0 : std::sqrt(sums.dd / sums.rr); }

double ValueErrors::Cosine() const {
  if (sums.dd == 0) return 1;
  const double norm = std::sqrt(sums.xx), reference_norm = std::sqrt(sums.rr);
  if (sums.dd > sums.rr / 4) return std::clamp(sums.xr / (norm * reference_norm), -1.0, 1.0);
  // By the law of cosines, which keeps the digits of a cosine close to 1.
  const double stretch = norm - reference_norm;
  return std::min(1.0, 1 - (sums.dd - stretch * stretch) / (2 * norm * reference_norm));
}

void ErrorMeter::Add(PackedBlock values, PackedBlock reference) {
  // A small tensor costs little in any case, and so gets float64 sums.
  if (errors_.count == 0 && CountOf(values) <= kKernelBlock) {
    AddOneByOne(values, reference);
  } else {
    AddInBlocks(values, reference, kKernelBlock);
  }
}

// A block that the kernel cannot settle is split, so that little of it takes the slow path.
void ErrorMeter::AddInBlocks(PackedBlock values, PackedBlock reference, size_t block_elements) {
  const size_t count = CountOf(values);
  for (size_t first = 0; first < count;) {
    size_t length = std::min(block_elements, count - first);
    if (length > kKernelStride) length -= length % kKernelStride;
    const PackedBlock x = PartOf(values, first, length), r = PartOf(reference, first, length);
    if (length >= kKernelStride && AddWithKernel(x, r)) {
      errors_.count += length;
    } else if (length > kSmallBlock && HasKernel(x.dtype) && HasKernel(r.dtype)) {
      AddInBlocks(x, r, kSmallBlock);
    } else {
      AddOneByOne(x, r);
    }
    first += length;
  }
}

bool ErrorMeter::AddWithKernel(PackedBlock values, PackedBlock reference) {
  if (AreSameBytes(values, reference)) {
    const std::optional<BlockSums> block = SumBlock(values.dtype, values.bytes);
    if (block) errors_.sums += {block->square_sum, block->square_sum, block->square_sum, 0, 0};
    return block.has_value();
  }
  // Finding the place of a new peak takes the slow path, but ever more rarely as the peaks rise.
  const std::optional<BlockErrors> block = CompareBlocks(values, reference, tolerance_);
  if (!block || block->max_abs > static_cast<float>(errors_.max_abs.error) ||
      block->max_rel > static_cast<float>(errors_.max_rel.error)) {
    return false;
  }
  errors_.sums += block->sums;
  return true;
}

void ErrorMeter::AddOneByOne(PackedBlock values, PackedBlock reference) {
  const inspect::Cells cells{CopyOf(values), CopyOf(reference)};
  const std::vector<double> xs = cells.tensor.ToDoubles(), rs = cells.baseline->ToDoubles();
  // Only 64-bit integers and complex numbers lose something on their way to a double.
  const bool is_wide = std::max(ElementBytes(values.dtype), ElementBytes(reference.dtype)) > 4;
  const std::vector<double> exact = is_wide ? cells.Numbers() : std::vector<double>();

  ErrorSums sums;
  for (size_t i = 0; i < xs.size(); ++i) {
    const double x = xs[i], r = rs[i];
    const uint64_t position = errors_.count + i;
    if (!std::isfinite(x) || !std::isfinite(r)) {
      if (x == r || (std::isnan(x) && std::isnan(r))) continue;
      if (errors_.non_finite_mismatches++ == 0) errors_.first_mismatch = position;
      ++sums.beyond_tolerance;
      continue;
    }
    const double d = std::abs(is_wide ? exact[i] : x - r), size = std::abs(r);
    sums.xx += x * x;
    sums.rr += r * r;
    sums.xr += x * r;
    sums.dd += d * d;
    sums.beyond_tolerance += d > tolerance_.atol + tolerance_.rtol * size ? 1 : 0;
    Raise(errors_.max_abs, d, position);
    if (size > 0) Raise(errors_.max_rel, d / size, position);
  }
  errors_.sums += sums;
  errors_.count += xs.size();
}

}  // namespace dumplens::compare
