#pragma once

#include <string>
#include <string_view>
#include <tuple>

#include "core/dump/records.h"

namespace dumplens::compare {

// What is left of a node's name without the numbers that differ from run to run, and without the
// spellings that differ from framework to framework.
struct NodeKey {
  std::string scope;  // Empty if the dump has none. For a parameter, its name.
  std::string type;

  bool operator==(const NodeKey&) const = default;
  bool operator<(const NodeKey& other) const {
    return std::tie(scope, type) < std::tie(other.scope, other.type);
  }
};

// `name` is the node's, after the mapping.
NodeKey KeyOf(const DumpNode& node, std::string_view name);

}  // namespace dumplens::compare
