#pragma once

#include "core/base/varint.h"
#include "core/graph/wire_fields.h"
#include "core/tensor/shape.h"

namespace dumplens {

// Appends one occurrence of a repeated protobuf field of extents, packed or not.
inline Status AppendExtents(const graph::WireField& field, ByteView payload, Shape& shape) {
  if (!field.is_delimited) shape.push_back(field.value);
  while (field.is_delimited && !payload.empty() && shape.size() <= kMaxTensorRank) {
    shape.push_back(DL_TRY(TakeVarint(payload)));
  }
  if (shape.size() <= kMaxTensorRank) return {};
  return Fail(Code::kTooLarge, "a shape has more than {} axes, which is the limit", kMaxTensorRank);
}

}  // namespace dumplens
