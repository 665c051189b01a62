#include "core/dump/file_names.h"

#include "core/base/text.h"

namespace dumplens {

std::string ScopedFileName(std::string_view full_name) {
  std::string name(full_name);
  for (char& c : name) {
    if (c == '/' || c == '\\' || c == '.' || c == ' ') c = '_';
  }
  return name;
}

std::string_view ShortFileName(std::string_view full_name) {
  const std::string_view name = LastSegment(full_name);
  const bool is_constant = name.starts_with("Default--data-") || name.starts_with("Default_data-");
  return is_constant ? name.substr(name.find("data-")) : name;
}

}  // namespace dumplens
