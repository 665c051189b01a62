#pragma once

#include <string_view>

#include "core/base/byte_source.h"

namespace dumplens {

// The building blocks of our own binary formats. Each Take moves `in` past what it read.
void AppendVarint(uint64_t value, Bytes& out);
void AppendDouble(double value, Bytes& out);
void AppendBlob(ByteView blob, Bytes& out);  // Its length, then its bytes.

Result<uint64_t> TakeVarint(ByteView& in);
Result<double> TakeDouble(ByteView& in);
Result<ByteView> TakeBlob(ByteView& in);

}  // namespace dumplens
