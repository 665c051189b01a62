#pragma once

#include <span>
#include <vector>

#include "core/report/excerpt.h"
#include "core/watch/measures.h"

// Writes the binary sections of a report, before they are deflated. decode.cc is its mirror.
namespace dumplens::report {

// Bits of the flags of a rank and of a tensor.
enum RankFlag : uint8_t { kHasOverflowRecords = 1, kOnlyOverflowsSaved = 2, kSampled = 4 };
enum TensorFlag : uint8_t { kIsOutput = 1, kOverflowed = 2, kOrderedByTime = 4 };

// The ranks and their graphs, without embedded tensors and without the addresses of machines.
Bytes EncodeGraphs(const Dump& dump, bool keep_stacks);

// `tensors` ascend and have been scanned.
Bytes EncodeSummaries(const Dump& dump, std::span<const TensorId> tensors,
                      const watch::Measures& measures, std::span<const Warning> warnings);

// Those of `values` that belong to `tensors`, the list given to EncodeSummaries.
Bytes EncodeValues(std::span<const TensorId> tensors, const ValuesByTensor& values);

}  // namespace dumplens::report
