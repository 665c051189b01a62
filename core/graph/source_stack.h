#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/graph/graph.h"

namespace dumplens::graph {

// Reads the `# In file net.py:16/    y = f(x)/` lines of any MindSpore version.
std::vector<StackFrame> ParseStack(std::string_view text);
std::string FormatStack(std::span<const StackFrame> frames);

// Whether a file belongs to an installed package rather than to the user.
bool IsLibraryFile(std::string_view file);

// The innermost frame in the user's own files, or else the innermost with a file; null for none.
const StackFrame* UserFrame(std::span<const StackFrame> frames);

}  // namespace dumplens::graph
