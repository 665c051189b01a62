#pragma once

#include <optional>
#include <string_view>

#include "core/tensor/tensor_reader.h"

namespace dumplens {

// The orders in which Ascend cards keep tensors. Most cut an axis into blocks and pad the last.
enum class DeviceFormat : uint8_t {
  kHost,
  kNhwc,
  kHwcn,
  kNc1hwc0,
  kNc1hwc0C04,
  kFractalZ,
  kFractalNz,
  kC1hwncoc0,
  kNdc1hwc0,
  kFractalZ3d,
  kOther,  // Shown as it is stored.
};

// By MindSpore's names, such as "FRACTAL_NZ".
DeviceFormat ParseDeviceFormat(std::string_view name);

// The length of a block (C0) where no device shape tells it.
uint64_t UsualBlockLength(DeviceFormat format, DType dtype);

// Where a device format puts the elements of one host shape.
struct DeviceMapping {
  Shape device_shape;
  uint64_t stored_count = 0;                          // Padding included.
  std::function<uint64_t(ShapeView index)> position;  // For TensorLayout::device_position.
};

// Every way to keep `host_shape` in `format`, the usual one first. There are several where the
// tensor has fewer axes than the format, and none where it has more. `groups` is a convolution's.
std::vector<DeviceMapping> DeviceMappings(DeviceFormat format, ShapeView host_shape,
                                          uint64_t block_length, uint64_t groups);

}  // namespace dumplens
