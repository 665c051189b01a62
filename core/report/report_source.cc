#include "core/report/report_source.h"

#include <algorithm>

namespace dumplens::report {
namespace {

// The elements of a slice, and after them one that stands for all that were left out.
class SliceSource : public ByteSource {
 public:
  SliceSource(std::shared_ptr<const Bytes> packed, uint32_t element_bytes)
      : packed_(std::move(packed)), element_bytes_(element_bytes) {}

  uint64_t size_bytes() const override { return packed_->size() + element_bytes_; }

 private:
  Status ReadInside(uint64_t offset, std::span<uint8_t> out) override {
    if (offset + out.size() > packed_->size()) {
      return Fail(Code::kNoValues, "these values were left out; the report holds only a slice");
    }
    std::copy_n(packed_->data() + offset, out.size(), out.begin());
    return {};
  }

  std::shared_ptr<const Bytes> packed_;
  uint32_t element_bytes_;
};

}  // namespace

Result<TensorReader> ReportSource::Open(const Dump& /*dump*/, const TensorRecord& tensor) const {
  const Values& kept = values.at(tensor.storage.detail);
  TensorLayout layout{.dtype = kept.dtype, .shape = kept.shape};
  if (kept.positions.empty()) return TensorReader::Make(MemorySource(kept.packed), layout);

  layout.stored_count = kept.positions.size() + 1;
  layout.device_position = [&kept](ShapeView index) -> uint64_t {
    const uint64_t position = Ravel(index, kept.shape);
    const auto found = std::lower_bound(kept.positions.begin(), kept.positions.end(), position);
    const bool is_kept = found != kept.positions.end() && *found == position;
    return is_kept ? static_cast<uint64_t>(found - kept.positions.begin()) : kept.positions.size();
  };
  return TensorReader::Make(std::make_shared<SliceSource>(kept.packed, ElementBytes(kept.dtype)),
                            layout);
}

uint64_t ReportSource::StoredBytes(const Dump& /*dump*/, const TensorRecord& tensor) const {
  return values.at(tensor.storage.detail).packed->size();
}

void ReportSource::RestoreMeasures(const Dump& dump, watch::Measures& measures) const {
  for (TensorId id = 0; id < dump.tensors().size(); ++id) {
    const auto [first, end] = sums.equal_range(dump.tensors()[id].storage.detail);
    for (auto entry = first; entry != end; ++entry) measures.Restore(id, entry->second);
  }
}

}  // namespace dumplens::report
