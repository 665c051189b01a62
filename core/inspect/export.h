#pragma once

#include <optional>

#include "core/inspect/subject.h"

namespace dumplens::inspect {

enum class ExportFormat {
  // Types that NumPy lacks (bfloat16, float8) become float32, which holds them exactly.
  // A difference is float64, or int64 between integers.
  kNpy,
  // The rows and columns of the slice's Plane, without a heading.
  kCsv,
};

struct ExportPiece {
  Bytes bytes;
  std::optional<uint64_t> next;  // Where the next piece starts; none after the last.
};

// The part of the file that starts with element `first` of the slice: a few MiB at most.
Result<ExportPiece> Export(Subject& subject, const Slice& slice, ExportFormat format,
                           uint64_t first);

}  // namespace dumplens::inspect
