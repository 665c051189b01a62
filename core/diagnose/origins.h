#pragma once

#include <optional>
#include <vector>

#include "core/diagnose/causes.h"
#include "core/diagnose/survey.h"

namespace dumplens::diagnose {

using OriginId = uint32_t;

// A place where NaN or an infinity appears without having been handed on.
struct Origin {
  enum class Kind : uint8_t {
    kComputed,  // An operator made it.
    kMask,      // An infinity that the model was given on purpose.
    kBatch,     // It came with the step's input.
    kEarlier,   // A weight held it before the step, and no dumped step shows why.
    kUndumped,  // It comes from an operator that left no tensor.
    kReceived,  // A collective brought it from another rank.
    kRecorded,  // The values are finite, but the device recorded an overflow.
  };
  enum class Outcome : uint8_t {
    kHarmful,
    kAbsorbed,  // It reached neither the loss nor a weight.
    kSkipped,   // It was in scaled gradients, and the update was discarded.
  };

  Kind kind = Kind::kComputed;
  TensorId tensor = 0;  // The first that shows it.
  DumpNodeId node = 0;
  int64_t step = 0;
  BadKinds made = 0;
  const Cause* cause = nullptr;  // For kComputed.
  bool is_guess = false;         // Some input of its operator is not in the dump.

  Outcome outcome = Outcome::kHarmful;
  std::optional<OriginId> folded_into;  // An earlier origin of which it is a result or a repeat.
  bool escapes = false;                 // Nothing is seen to absorb it.
  // The first tensors of their kind that it reached.
  std::optional<TensorId> loss, weight, first_nan;
  uint64_t tensor_count = 0;

  bool IsOverflow() const {
    return kind == Kind::kRecorded ||
           (cause != nullptr && cause->family == Cause::Family::kOverflow);
  }
};

// Every non-finite tensor of the selected runs, traced to its origin.
class Trace {
 public:
  explicit Trace(size_t tensor_count) : tensor_count_(tensor_count) {}

  std::vector<Origin>& origins() { return origins_; }
  const std::vector<Origin>& origins() const { return origins_; }

  // The origin that stands for `id` after folding.
  OriginId RootOf(OriginId id) const;
  // The root of the tensor's origin; none for a finite tensor.
  std::optional<OriginId> OriginOf(std::optional<TensorId> tensor) const;
  // The tensor that it took its bad values from.
  std::optional<TensorId> ParentOf(TensorId tensor) const;

  void Mark(TensorId tensor, OriginId origin, std::optional<TensorId> parent);
  void Fold(OriginId result, OriginId cause);

 private:
  static constexpr uint32_t kNone = UINT32_MAX;
  struct Taint {
    OriginId origin = kNone;
    TensorId parent = kNone;
  };

  size_t tensor_count_;
  std::vector<Origin> origins_;
  std::vector<Taint> taints_;  // By tensor; empty while everything is finite.
};

// Linear in the number of tensors, and uses summaries only.
Trace TraceOrigins(const Survey& survey);

}  // namespace dumplens::diagnose
