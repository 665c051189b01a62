#pragma once

#include <span>
#include <string_view>

#include "core/compare/measure.h"

namespace dumplens::compare {

// How a correct operator of some type magnifies the errors of its inputs.
struct Conditioning {
  bool adds = false;           // Its terms can cancel, and a small term hardly matters.
  bool sums = false;           // Likewise, of many elements of one operand.
  bool contracts = false;      // Sums products of its first two operands.
  bool exponentiates = false;  // An absolute error going in is a relative error coming out.
  // It chooses, or divides by what may be almost zero: a tiny error can change an element entirely.
  bool jumps = false;
  bool is_random = false;
};

Conditioning ConditioningOf(std::string_view type);

// One operand, as far as conditioning depends on it.
struct InputSize {
  double rms = 0;
  uint64_t count = 0;
  bool is_bias_like = false;  // A weight with one axis.
};

// The relative error of `output` that a unit of relative error in `inputs[position]` may cause.
double Magnification(const Conditioning& conditioning, std::span<const InputSize> inputs,
                     size_t position, const Measurement& output);

// Whether jumps at a few elements account for the error, given inputs that are `input_error` apart.
bool LooksLikeJumps(const Measurement& output, double input_error);

}  // namespace dumplens::compare
