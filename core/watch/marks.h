#pragma once

#include <cstdint>

namespace dumplens::watch {

// How much of a node or scope a watchpoint covers. The numbers are MindInsight's.
enum class Mark : int8_t { kNotWatchable = -1, kNo = 0, kPartly = 1, kWholly = 2 };

}  // namespace dumplens::watch
