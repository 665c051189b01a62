#pragma once

#include <string>
#include <vector>

#include "core/compare/matching.h"

namespace dumplens::compare {

// An operand of an operator, and the one that plays its part in the reference.
struct OperandPair {
  size_t position = 0, reference_position = 0;
  bool has_same_origin = false;  // Their producers are matched, or are both constants.
};

// Operands with the same origin pair up wherever they stand; the others do so in order.
std::vector<OperandPair> AlignOperands(const Side& side, const Side& reference,
                                       const Matching& matching, DumpNodeId node, DumpNodeId other);

// A way in which the graphs describe two matched operators differently.
struct NodeDifference {
  enum class What : uint8_t { kType, kAttribute, kConstant, kOperands };

  What what;
  std::string name, value, reference_value;
  // A fraction such as an epsilon or a rate. No other way of writing the operator makes up for it.
  bool is_fraction = false;
};

std::string_view Name(NodeDifference::What what);

struct OperatorPair {
  std::vector<OperandPair> operands;
  std::vector<NodeDifference> differences;
  double epsilon = 0;  // Of the narrowest type that the graphs cast an operand to.
};

OperatorPair PairOperators(const Side& side, const Side& reference, const Matching& matching,
                           DumpNodeId node, DumpNodeId other);

}  // namespace dumplens::compare
