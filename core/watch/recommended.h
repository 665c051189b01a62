#pragma once

#include <vector>

#include "core/dump/dump.h"
#include "core/watch/watchpoint.h"

namespace dumplens::watch {

// MindInsight's recommended watchpoints for the dump's device, whether or not they have nodes.
std::vector<Watchpoint> Recommended(const Dump& dump);

}  // namespace dumplens::watch
