#include "core/watch/hits.h"

#include <fmt/format.h>

#include <algorithm>

namespace dumplens::watch {
namespace {

struct ErrorWords {
  ErrorBit bit;
  std::string_view name, text;
};

constexpr std::array<ErrorWords, 6> kErrorWords = {{
    {kHasNan, "nan", "holds NaN"},
    {kHasInf, "inf", "holds an infinity"},
    {kNoPrevious, "no_prev_tensor", "has no previous tensor of the same shape"},
    {kOutOfMemory, "out_of_mem", "exceeds the job's memory limit"},
    {kNoHistory, "no_history", "has no run history"},
    {kNoValue, "no_value", "has no values to check"},
}};

std::vector<std::string_view> WordsFor(uint8_t error_code, std::string_view ErrorWords::*part) {
  std::vector<std::string_view> words;
  for (const ErrorWords& entry : kErrorWords) {
    if ((error_code & entry.bit) != 0) words.push_back(entry.*part);
  }
  return words;
}

}  // namespace

std::vector<std::string_view> ErrorNames(uint8_t error_code) {
  return WordsFor(error_code, &ErrorWords::name);
}

std::string ErrorText(uint8_t error_code) {
  return fmt::format("{}", fmt::join(WordsFor(error_code, &ErrorWords::text), ", "));
}

void SortHits(std::vector<Hit>& hits) {
  const auto key = [](const Hit& hit) { return std::pair(hit.tensor, hit.watchpoint->id); };
  std::stable_sort(hits.begin(), hits.end(),
                   [&](const Hit& a, const Hit& b) { return key(a) < key(b); });
  hits.erase(std::unique(hits.begin(), hits.end(),
                         [&](const Hit& a, const Hit& b) { return key(a) == key(b); }),
             hits.end());
}

std::span<const Hit> HitsOn(std::span<const Hit> hits, TensorId first, TensorId end) {
  const auto position = [&](TensorId id) {
    const auto found = std::partition_point(hits.begin(), hits.end(),
                                            [&](const Hit& hit) { return hit.tensor < id; });
    return static_cast<size_t>(found - hits.begin());
  };
  const size_t start = position(first);
  return hits.subspan(start, std::max(start, position(end)) - start);
}

}  // namespace dumplens::watch
