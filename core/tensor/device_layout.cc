#include "core/tensor/device_layout.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "core/base/text.h"

namespace dumplens {
namespace {

constexpr uint64_t kFractalRows = 16;
// These keep every product below from overflowing, and no device comes near them.
constexpr uint64_t kMaxDeviceElements = uint64_t{1} << 40, kMaxBlockLength = 256;

uint64_t BlocksFor(uint64_t extent, uint64_t block) { return (extent + block - 1) / block; }

// Extents or an index, with a depth of 1 or 0 for the formats that have none.
enum ConvolutionAxis : uint8_t { kAxisN, kAxisC, kAxisD, kAxisH, kAxisW };
using Ncdhw = std::array<uint64_t, 5>;

class ConvolutionLayout {
 public:
  ConvolutionLayout(DeviceFormat format, const Ncdhw& extents, uint64_t c0, uint64_t groups)
      : format_(format), extents_(extents), c0_(c0), groups_(groups) {
    const uint64_t c = extents[kAxisC];
    group_rows_ = extents[kAxisN] / groups;
    // FRACTAL_Z packs this many groups along the diagonal of one block.
    merged_ = std::min(
        groups, std::lcm(std::lcm(c, c0) / c, std::lcm(group_rows_, kFractalRows) / group_rows_));
    c1_ = BlocksFor(merged_ * c, c0);
    padded_rows_ = kFractalRows * BlocksFor(merged_ * group_rows_, kFractalRows);
  }

  Shape DeviceShape() const {
    const auto [n, c, d, h, w] = extents_;
    switch (format_) {
      case DeviceFormat::kNhwc:
        return {n, h, w, c};
      case DeviceFormat::kHwcn:
        return {h, w, c, n};
      case DeviceFormat::kC1hwncoc0:
        return {c1_, h, w, n, c0_, c0_};
      case DeviceFormat::kNdc1hwc0:
        return {n, d, c1_, h, w, c0_};
      case DeviceFormat::kFractalZ:
      case DeviceFormat::kFractalZ3d:
        return {BlocksFor(groups_, merged_) * d * c1_ * h * w, padded_rows_ / kFractalRows,
                kFractalRows, c0_};
      default:
        return {n, c1_, h, w, c0_};
    }
  }

  uint64_t Position(const Ncdhw& index) const {
    const uint64_t n = index[kAxisN], c = index[kAxisC], d = index[kAxisD];
    const uint64_t rows = extents_[kAxisN], channels = extents_[kAxisC], depth = extents_[kAxisD];
    const auto at_pixel = [&](uint64_t outer) {
      return (outer * extents_[kAxisH] + index[kAxisH]) * extents_[kAxisW] + index[kAxisW];
    };
    switch (format_) {
      case DeviceFormat::kNhwc:
        return at_pixel(n) * channels + c;
      case DeviceFormat::kHwcn:
        return (at_pixel(0) * channels + c) * rows + n;
      case DeviceFormat::kC1hwncoc0:
        return ((at_pixel(c / c0_) * rows + n) * c0_ + c % c0_) * c0_ + c % c0_;
      case DeviceFormat::kFractalZ:
      case DeviceFormat::kFractalZ3d: {
        const uint64_t group = n / group_rows_;
        const uint64_t column = group % merged_ * channels + c;
        const uint64_t row = group % merged_ * group_rows_ + n % group_rows_;
        const uint64_t block = (group / merged_ * depth + d) * c1_ + column / c0_;
        return (at_pixel(block) * padded_rows_ + row) * c0_ + column % c0_;
      }
      default:
        return at_pixel((n * depth + d) * c1_ + c / c0_) * c0_ + c % c0_;
    }
  }

 private:
  DeviceFormat format_;
  Ncdhw extents_;
  uint64_t c0_, groups_;
  uint64_t group_rows_, merged_, c1_, padded_rows_;
};

// `axes` has a bit for each ConvolutionAxis that the host shape's axes stand for, in order.
Ncdhw SpreadOver(unsigned axes, ShapeView values, uint64_t filler) {
  Ncdhw spread{};
  size_t next = 0;
  for (size_t axis = 0; axis < spread.size(); ++axis) {
    spread[axis] = (axes >> axis & 1) != 0 ? values[next++] : filler;
  }
  return spread;
}

std::vector<unsigned> AxisChoices(size_t rank, bool has_depth) {
  std::vector<unsigned> choices;
  for (unsigned axes = 0; axes < 32; ++axes) {
    const bool uses_depth = (axes >> kAxisD & 1) != 0;
    if (static_cast<size_t>(std::popcount(axes)) == rank && (has_depth || !uses_depth)) {
      choices.push_back(axes);
    }
  }
  // By default the axes are counted from C on.
  std::stable_partition(choices.begin(), choices.end(),
                        [](unsigned axes) { return (axes >> kAxisN & 1) == 0; });
  return choices;
}

DeviceMapping FractalNzMapping(ShapeView host, uint64_t c0) {
  const uint64_t columns = host.back();
  const uint64_t rows = host.size() > 1 ? host[host.size() - 2] : 1;
  if (host.size() == 1 && (columns == 1 || columns % c0 == 0)) {
    return {{columns}, 0, [](ShapeView index) { return index[0]; }};
  }
  const Shape batch(host.begin(), host.end() - std::min<ptrdiff_t>(2, std::ssize(host)));
  const uint64_t blocks = BlocksFor(columns, c0);
  const uint64_t padded_rows = kFractalRows * BlocksFor(rows, kFractalRows);
  Shape device = batch;
  device.insert(device.end(), {blocks, padded_rows / kFractalRows, kFractalRows, c0});
  return {device, 0, [=](ShapeView index) {
            const uint64_t row = index.size() > 1 ? index[index.size() - 2] : 0;
            const uint64_t block =
                Ravel(index.first(batch.size()), batch) * blocks + index.back() / c0;
            return (block * padded_rows + row) * c0 + index.back() % c0;
          }};
}

}  // namespace

DeviceFormat ParseDeviceFormat(std::string_view name) {
  static constexpr std::array<std::pair<std::string_view, DeviceFormat>, 16> kNames = {{
      {"DefaultFormat", DeviceFormat::kHost},
      {"NCHW", DeviceFormat::kHost},
      {"ND", DeviceFormat::kHost},
      {"NCDHW", DeviceFormat::kHost},
      {"NHWC", DeviceFormat::kNhwc},
      {"HWCN", DeviceFormat::kHwcn},
      {"NC1HWC0", DeviceFormat::kNc1hwc0},
      {"NC1HWC0_C04", DeviceFormat::kNc1hwc0C04},
      {"FRACTAL_Z", DeviceFormat::kFractalZ},
      {"FracZ", DeviceFormat::kFractalZ},
      {"FRACTAL_NZ", DeviceFormat::kFractalNz},
      {"C1HWNCoC0", DeviceFormat::kC1hwncoc0},
      {"NDC1HWC0", DeviceFormat::kNdc1hwc0},
      {"FRACTAL_Z_3D", DeviceFormat::kFractalZ3d},
      {"Default", DeviceFormat::kHost},
      {"", DeviceFormat::kHost},
  }};
  for (const auto& [known, format] : kNames) {
    if (EqualsIgnoringCase(name, known)) return format;
  }
  // The vendor's converter puts the shape where the format would be.
  const bool is_shape = name.find_first_not_of("0123456789x") == std::string_view::npos;
  return is_shape ? DeviceFormat::kHost : DeviceFormat::kOther;
}

uint64_t UsualBlockLength(DeviceFormat format, DType dtype) {
  if (format == DeviceFormat::kNc1hwc0C04) return 4;
  return ElementBytes(dtype) == 1 ? 32 : 16;
}

std::vector<DeviceMapping> DeviceMappings(DeviceFormat format, ShapeView host_shape,
                                          uint64_t block_length, uint64_t groups) {
  const uint64_t count = ElementCount(host_shape).value_or(0);
  if (count == 0 || count > kMaxDeviceElements || block_length == 0 ||
      block_length > kMaxBlockLength || format == DeviceFormat::kHost ||
      format == DeviceFormat::kOther) {
    return {};
  }
  if (format != DeviceFormat::kFractalZ || groups == 0) groups = 1;

  std::vector<DeviceMapping> mappings;
  if (format != DeviceFormat::kFractalNz) {
    const bool has_depth = format == DeviceFormat::kNdc1hwc0 || format == DeviceFormat::kFractalZ3d;
    for (const unsigned axes : AxisChoices(host_shape.size(), has_depth)) {
      const Ncdhw extents = SpreadOver(axes, host_shape, 1);
      if (extents[kAxisN] % groups != 0) continue;
      const ConvolutionLayout layout(format, extents, block_length, groups);
      mappings.push_back({layout.DeviceShape(), 0, [=](ShapeView index) {
                            return layout.Position(SpreadOver(axes, index, 0));
                          }});
    }
  } else if (!host_shape.empty()) {
    mappings.push_back(FractalNzMapping(host_shape, block_length));
  }
  for (DeviceMapping& mapping : mappings) {
    mapping.stored_count = ElementCount(mapping.device_shape).value_or(UINT64_MAX);
  }
  return mappings;
}

}  // namespace dumplens
