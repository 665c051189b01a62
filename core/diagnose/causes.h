#pragma once

#include <array>
#include <span>
#include <string_view>

#include "core/diagnose/survey.h"

namespace dumplens::diagnose {

// One reason why an operator makes NaN or an infinity.
struct Cause {
  enum class Family : uint8_t {
    kUndefined,  // No type could hold the result.
    kOverflow,   // A wider type would.
    kUnknown,
  };
  std::string_view kind;
  Family family;
  std::string_view phrase;  // Follows the operator's name: "takes the logarithm of zero".
  std::string_view suggestion;
};

using OperandValues = std::array<double, 2>;

// An operator that works element by element.
struct ElementRule {
  std::string_view types;  // Canonical, with spaces between.
  size_t arity;
  std::string_view formula;  // In NumPy's words, over {0} and {1}.
  double (*compute)(OperandValues x);
  // Why the result is bad, given that it is. Null, or a null result, means a plain overflow.
  const Cause* (*explain)(OperandValues x);
};

// Null for a type without one.
const ElementRule* FindElementRule(std::string_view type);

// Why these operands give a result that `dtype` cannot hold; null if they do not.
const Cause* ExplainElement(const ElementRule& rule, OperandValues x, DType dtype);

// The likeliest reason for the `made` kinds in an operator's output, from statistics alone.
// `masks` are the kinds that an input which is not in the dump may hold.
const Cause& ExplainFromStatistics(const Survey& survey, DumpNodeId node, TensorId output,
                                   BadKinds made, BadKinds masks);

const Cause& OverflowCause(DType dtype);

}  // namespace dumplens::diagnose
