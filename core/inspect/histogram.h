#pragma once

#include <vector>

#include "core/inspect/subject.h"

namespace dumplens::inspect {

// Equal bins over the finite values. As in NumPy, only the last bin includes its upper edge.
struct Histogram {
  std::vector<double> edges;  // One more than `counts`; both are empty if nothing is finite.
  std::vector<uint64_t> counts;
};

// `summary` is the subject's. A constant tensor gets one bin of no width.
Result<Histogram> MakeHistogram(Subject& subject, const Summary& summary, uint32_t bins,
                                Work& work);

}  // namespace dumplens::inspect
