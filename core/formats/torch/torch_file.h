#pragma once

#include <vector>

#include "core/formats/stored_tensors.h"

namespace dumplens {

// The tensors in a file from `torch.save`, named by their keys joined with dots. A tensor that was
// saved by itself has an empty name. There is at least one.
Result<std::vector<NamedTensor>> ReadTorchFile(const SourcePtr& source);

}  // namespace dumplens
