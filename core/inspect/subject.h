#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "core/dump/pass.h"
#include "core/inspect/cells.h"

namespace dumplens::inspect {

// Elements [first, end) of a slice, counted in the slice's own C order.
struct SliceRange {
  Slice slice;
  uint64_t first = 0, end = 0;
};

// What the user looks at: one tensor, or its difference from a baseline of the same shape.
// Keep it in the request's Work, so that a compressed file is not inflated anew on each repeat.
class Subject {
 public:
  static Result<Subject> Open(TensorRef tensor, std::optional<TensorRef> baseline = std::nullopt);

  const Shape& shape() const { return tensor_.shape(); }
  uint64_t count() const { return tensor_.count(); }
  // See Cells::bound.
  void set_bound(double bound) { bound_ = bound; }

  SliceRange Whole() const;

  // For ranges that fit in memory.
  Result<Cells> Read(const SliceRange& range);

  // Given a piece and the position of its first cell in the slice; returns false to stop.
  using Visitor = std::function<bool(uint64_t first, const Cells& cells)>;

  // Streams a range of any size. Like RunPass, it may suspend and goes on under the same `key`.
  Status ForEachPiece(Work& work, std::string_view key, const SliceRange& range,
                      const Visitor& visit);

 private:
  Subject(TensorReader tensor, std::optional<TensorReader> baseline)
      : tensor_(std::move(tensor)), baseline_(std::move(baseline)) {}

  // Where the range starts in the tensor, if it is one ascending run of elements.
  std::optional<uint64_t> ContiguousStart(const SliceRange& range) const;
  void Announce(const SliceRange& range);

  TensorReader tensor_;
  std::optional<TensorReader> baseline_;
  double bound_ = 0;
};

}  // namespace dumplens::inspect
