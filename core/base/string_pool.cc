#include "core/base/string_pool.h"

#include <algorithm>

namespace dumplens {

std::string_view StringPool::Copy(std::string_view text) {
  constexpr size_t kBlockBytes = 64 << 10;
  if (text.empty()) return {};
  if (blocks_.empty() || blocks_.back().capacity() - blocks_.back().size() < text.size()) {
    blocks_.emplace_back().reserve(std::max(kBlockBytes, text.size()));
  }
  std::vector<char>& block = blocks_.back();
  block.insert(block.end(), text.begin(), text.end());
  return {block.data() + block.size() - text.size(), text.size()};
}

std::string_view StringPool::Intern(std::string_view text) {
  const auto found = interned_.find(text);
  return found != interned_.end() ? *found : *interned_.insert(Copy(text)).first;
}

}  // namespace dumplens
