#pragma once

#include <chrono>

#include "core/base/work.h"

namespace dumplens::cli {

// One line on standard error, if that is a terminal and the work takes long enough to notice.
class ProgressBar {
 public:
  void Show(const Progress& progress);
  void Clear();

 private:
  std::chrono::steady_clock::time_point last_drawn_ = std::chrono::steady_clock::now();
  bool is_on_screen_ = false;
};

}  // namespace dumplens::cli
