#include "tools/cli/progress_bar.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

namespace dumplens::cli {

void ProgressBar::Show(const Progress& progress) {
  constexpr auto kRedrawInterval = std::chrono::milliseconds(100);
  constexpr int kBarWidth = 30;
  const auto now = std::chrono::steady_clock::now();
  if (now - last_drawn_ < kRedrawInterval || progress.total == 0) return;
  last_drawn_ = now;
  if (isatty(STDERR_FILENO) == 0) return;

  const double share =
      std::min(1.0, static_cast<double>(progress.done) / static_cast<double>(progress.total));
  const std::string filled(static_cast<size_t>(share * kBarWidth), '#');
  fmt::print(stderr, "\r{} [{:.<{}}] {:3.0f}%\x1b[K", progress.stage, filled, kBarWidth,
             100 * share);
  is_on_screen_ = true;
}

void ProgressBar::Clear() {
  if (is_on_screen_) fmt::print(stderr, "\r\x1b[K");
  is_on_screen_ = false;
}

}  // namespace dumplens::cli
