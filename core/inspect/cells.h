#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/tensor/elements.h"

namespace dumplens::inspect {

// Holds the difference of any two 64-bit integers.
__extension__ using WideInteger = __int128;

// Some elements of a tensor or, with a baseline, of `tensor - baseline`.
//
// Differences are taken in float64, and exactly between integers. Equal infinities differ by 0,
// and complex numbers by their distance.
struct Cells {
  Elements tensor;
  std::optional<Elements> baseline;
  double bound = 0;  // Differences of at most this magnitude read as 0.

  size_t size() const { return tensor.size(); }
  std::vector<double> Numbers() const;

  // Whether ExactAt applies: all types are integers or bool.
  bool IsExact() const;
  WideInteger ExactAt(size_t index) const;

  // For each cell, the shortest text that reads back as its value.
  std::vector<std::string> Texts() const;
};

std::string ToText(WideInteger value);

}  // namespace dumplens::inspect
