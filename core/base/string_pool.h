#pragma once

#include <memory>
#include <string_view>
#include <unordered_set>
#include <vector>

namespace dumplens {

// Owns many small strings in a few blocks. Views stay valid while the pool lives, even if it moves.
class StringPool {
 public:
  std::string_view Copy(std::string_view text);

  // Like Copy, but equal texts share one copy.
  std::string_view Intern(std::string_view text);

 private:
  std::vector<std::vector<char>> blocks_;
  std::unordered_set<std::string_view> interned_;
};

}  // namespace dumplens
