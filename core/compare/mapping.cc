#include "core/compare/mapping.h"

namespace dumplens::compare {

std::string InReferenceWords(std::string_view name, const Mapping& mapping) {
  // One sweep, so that rules can swap two names.
  std::string renamed;
  while (!mapping.empty() && !name.empty()) {
    const MappingRule* longest = nullptr;
    for (const MappingRule& rule : mapping) {
      if (name.starts_with(rule.dump) && (!longest || rule.dump.size() > longest->dump.size())) {
        longest = &rule;
      }
    }
    renamed += longest != nullptr ? std::string_view{longest->reference} : name.substr(0, 1);
    name.remove_prefix(longest != nullptr ? longest->dump.size() : 1);
  }
  return renamed.append(name);
}

}  // namespace dumplens::compare
