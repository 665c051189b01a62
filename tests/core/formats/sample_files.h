#pragma once

#include <fstream>
#include <iterator>
#include <string>

#include "core/base/byte_source.h"

namespace dumplens {

// Empty if there is no such file. Tests run at the top of the checkout.
inline Bytes ReadSampleFile(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), std::istreambuf_iterator<char>()};
}

inline const std::string kPublicSamples = "../shared/data/public/";

}  // namespace dumplens
