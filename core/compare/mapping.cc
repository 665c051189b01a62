#include "core/compare/mapping.h"

#include "core/base/text.h"

namespace dumplens::compare {

Result<Mapping> ParseMapping(std::string_view text) {
  Mapping mapping;
  size_t number = 0;
  for (std::string_view line : Split(text, '\n')) {
    ++number;
    line = Trim(line.substr(0, line.find('#')));
    if (line.empty()) continue;
    const std::vector<std::string_view> names = Split(line, '=');
    if (names.size() != 2 || Trim(names[0]).empty() || Trim(names[1]).empty()) {
      return Fail(Code::kInvalidArgument,
                  "line {} of the mapping is \"{}\", but must be `REFERENCE NAME = DUMP NAME`",
                  number, line);
    }
    mapping.push_back({std::string(Trim(names[0])), std::string(Trim(names[1])), number});
  }
  return mapping;
}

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
    renamed += longest != nullptr ? std::string_view(longest->reference) : name.substr(0, 1);
    name.remove_prefix(longest != nullptr ? longest->dump.size() : 1);
  }
  return renamed.append(name);
}

}  // namespace dumplens::compare
