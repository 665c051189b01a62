#include "core/tensor/shape.h"

#include <algorithm>

namespace dumplens {

Result<uint64_t> ElementCount(ShapeView shape) {
  if (shape.size() > kMaxTensorRank) {
    return Fail(Code::kTooLarge, "the shape has {} axes; the limit is {}", shape.size(),
                kMaxTensorRank);
  }
  if (std::find(shape.begin(), shape.end(), 0U) != shape.end()) return uint64_t{0};
  uint64_t count = 1;
  for (uint64_t extent : shape) {
    if (__builtin_mul_overflow(count, extent, &count)) {
      return Fail(Code::kTooLarge, "shape {} overflows: more than 2^64 elements", ToString(shape));
    }
  }
  return count;
}

Result<uint64_t> PayloadBytes(ShapeView shape, DType dtype) {
  uint64_t bytes = DL_TRY(ElementCount(shape));
  if (__builtin_mul_overflow(bytes, uint64_t{ElementBytes(dtype)}, &bytes)) {
    return Fail(Code::kTooLarge, "shape {} overflows: more than 2^64 bytes", ToString(shape));
  }
  return bytes;
}

Shape Unravel(uint64_t flat, ShapeView shape) {
  Shape index(shape.size());
  for (size_t axis = shape.size(); axis-- > 0 && flat > 0 && shape[axis] > 0;) {
    index[axis] = flat % shape[axis];
    flat /= shape[axis];
  }
  return index;
}

uint64_t Ravel(ShapeView index, ShapeView shape) {
  uint64_t flat = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) flat = flat * shape[axis] + index[axis];
  return flat;
}

Shape COrderStrides(ShapeView shape) {
  Shape strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

Shape FortranStrides(ShapeView shape) {
  Shape strides(shape.size(), 1);
  for (size_t axis = 1; axis < shape.size(); ++axis) {
    strides[axis] = strides[axis - 1] * shape[axis - 1];
  }
  return strides;
}

std::string ToString(ShapeView shape) {
  std::string text = "[";
  for (uint64_t extent : shape) text += (text.size() > 1 ? ", " : "") + std::to_string(extent);
  return text + "]";
}

}  // namespace dumplens
