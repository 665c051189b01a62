#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/base/result.h"

namespace dumplens::compare {

// Two names for one node, or for a part of many nodes' names such as a scope.
struct MappingRule {
  std::string reference, dump;
  size_t line = 0;
};

using Mapping = std::vector<MappingRule>;

// A name of the dump as the reference would spell it.
std::string InReferenceWords(std::string_view name, const Mapping& mapping);

}  // namespace dumplens::compare
