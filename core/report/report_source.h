#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/dump/dump.h"
#include "core/watch/measures.h"

namespace dumplens::report {

// What a dump that was read from a report has besides its model: Dump::FindSource gives it.
// A tensor's Storage::detail is its ordinal in the report.
class ReportSource : public ValueSource {
 public:
  struct Values {
    std::vector<uint64_t> positions;  // See KeptValues.
    std::shared_ptr<const Bytes> packed;
    DType dtype = DType::kUnknown;
    Shape shape;
  };

  std::string manifest;  // JSON.
  std::map<uint32_t, Values> values;
  std::multimap<uint32_t, watch::Measures::Sum> sums;

  // Of a pinned slice, any other element fails as kNoValues.
  Result<TensorReader> Open(const Dump& dump, const TensorRecord& tensor) const override;
  uint64_t StoredBytes(const Dump& dump, const TensorRecord& tensor) const override;
  void Announce(const Dump& /*dump*/, const TensorRecord& /*tensor*/) const override {}

  void RestoreMeasures(const Dump& dump, watch::Measures& measures) const;
};

}  // namespace dumplens::report
