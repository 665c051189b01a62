#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace dumplens::diagnose {

// One spelling for MindSpore's and PyTorch's operator types: "LogSoftmax", "log_softmax" and
// "Functional.log_softmax" all give "logsoftmax".
std::string CanonicalType(std::string_view type);

// Whether `word` is one of the space-separated `words`.
bool IsAmong(std::string_view word, std::string_view words);

// What the analyses know about an operator type. An unknown type has no trait.
struct Traits {
  bool is_view = false;        // Hands on its first operand's elements in the same order.
  bool fills = false;          // Can put a given constant into its output.
  bool carries_mask = false;   // An attention mask passes through it on its way to a softmax.
  bool is_softmax = false;     // Absorbs -inf unless a whole row holds it.
  bool keeps_pos_inf = false;  // +inf in an operand cannot leave its output finite.
  bool keeps_neg_inf = false;
  bool is_layer = false;      // Usually reads a weight.
  bool is_lookup = false;     // Reads only some elements of its first operand.
  bool is_rectifier = false;  // Gives zero, and passes no gradient, for negative input.
  bool saturates = false;     // Passes almost no gradient for large input.
  bool is_collective = false;
  bool is_data_source = false;    // Hands the batch to the graph.
  bool is_uninitialised = false;  // Returns memory that nothing has written yet.
  bool checks_overflow = false;   // Part of a loss scaler.
  bool is_gradient = false;
  bool is_optimizer = false;

  // A bit for each operand that it changes in place. A dump holds those as they were afterwards.
  uint32_t written_operands = 0;
  std::optional<uint32_t> rate_operand, gradient_operand;

  bool Writes(size_t operand) const {
    return operand < 32 && ((written_operands >> operand) & 1U) != 0;
  }
};

Traits TraitsOf(std::string_view type);

}  // namespace dumplens::diagnose
