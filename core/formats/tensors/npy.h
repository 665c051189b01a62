#pragma once

#include <optional>

#include "core/tensor/tensor_reader.h"

namespace dumplens {

// Reads the header of an npy file. `named_type` is the type that the file's name gives, if any:
// NumPy saves bfloat16 and float8 without saying which they are.
Result<TensorLayout> ReadNpyHeader(ByteSource& source, std::optional<DType> named_type = {});

}  // namespace dumplens
