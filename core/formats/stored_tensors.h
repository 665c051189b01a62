#pragma once

#include <string>
#include <vector>

#include "core/formats/format.h"

namespace dumplens {

// A tensor within a file that holds many.
struct StoredTensor {
  struct Extent {
    uint64_t offset_bytes = 0, length_bytes = 0;
  };

  TensorLayout layout;          // Its offset counts from the start of the extents.
  std::vector<Extent> extents;  // Joined in this order.
  std::optional<Error> error;   // Why it is listed but cannot be read.
};

// The values of tensors whose layouts were learnt on opening. `Storage::detail` is the row.
class StoredTensors : public ValueSource {
 public:
  // Tensors of strings, and those with an error, get their facts at once.
  void Add(DumpBuilder& builder, TensorEntry entry, FileId file, StoredTensor tensor);

  Result<TensorReader> Open(const Dump& dump, const TensorRecord& tensor) const override;
  uint64_t StoredBytes(const Dump& dump, const TensorRecord& tensor) const override;
  void Announce(const Dump& dump, const TensorRecord& tensor) const override;

 protected:
  const StoredTensor& row(const TensorRecord& tensor) const { return rows_[tensor.storage.detail]; }
  Result<SourcePtr> OpenExtents(const Dump& dump, const TensorRecord& tensor) const;

 private:
  std::vector<StoredTensor> rows_;
};

}  // namespace dumplens
