#pragma once

#include <string_view>

#include "core/base/byte_source.h"
#include "core/base/work.h"

namespace dumplens {

// Reads `source` to its end, and is kDamaged unless that gives `expected`. It may suspend, and goes
// on where it stopped when called again with the same `key`.
Status VerifyCrc32(SourcePtr source, uint32_t expected, Work& work, std::string_view key);

}  // namespace dumplens
