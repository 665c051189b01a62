#pragma once

#include <optional>

#include "core/diagnose/origins.h"

namespace dumplens::diagnose {

// Where an origin's bad values lie in its tensor.
struct BadElements {
  uint64_t first = 0;  // In C order.
  std::optional<uint64_t> first_sample;
  Pattern pattern;
};

// Reads a bounded stretch from the first non-finite element on. None if that finds nothing.
std::optional<BadElements> FindBadElements(const Survey& survey, const Origin& origin);

// "64 NaN among 512 elements", from the summary alone.
std::string CountText(const Summary& summary, BadKinds kinds);

}  // namespace dumplens::diagnose
