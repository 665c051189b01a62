#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/graph/scope_tree.h"

namespace dumplens::graph {

// A leaf must meet every part that is set.
struct Query {
  std::string text;       // A part of the full name.
  std::string source;     // A part of a stack frame, written as "file:line code".
  bool is_regex = false;  // For those two; RE2's syntax, which runs in linear time.
  bool is_case_sensitive = false;
  std::optional<Category> category;
  std::string type;  // The whole operator type, in any case.
  std::string file;  // With `line`, exactly one source line.
  std::optional<uint32_t> line;
  bool every_copy = false;  // Otherwise a parameter or constant is listed once in each section.
};

// In the order of the tree. It fails only for a bad expression.
Result<std::vector<TreeId>> Search(const ScopeTree& tree, const Query& query);

}  // namespace dumplens::graph
