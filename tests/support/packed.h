#pragma once

#include <vector>

#include "core/tensor/elements.h"

namespace dumplens {

template <class T>
Bytes Packed(const std::vector<T>& values) {
  const auto* first = reinterpret_cast<const uint8_t*>(values.data());
  return {first, first + values.size() * sizeof(T)};
}

}  // namespace dumplens
