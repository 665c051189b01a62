#pragma once

#include <optional>
#include <string_view>

#include "core/dump/dump.h"

namespace dumplens {

// What a file says about the order of a tensor's elements.
struct DeviceForm {
  std::string_view format;  // MindSpore's name for it; empty for host order.
  std::optional<Shape> host_shape;
  uint64_t groups = 0;  // 0 if the file does not say.
};

// Opens a tensor whose file gives `layout`, in host order and without padding. The host shape comes
// from the file or else the graph; with neither, the tensor is shown as stored, with a note.
Result<TensorReader> OpenInHostOrder(SourcePtr source, TensorLayout layout, const DeviceForm& form,
                                     const Dump& dump, const TensorRecord& tensor);

}  // namespace dumplens
