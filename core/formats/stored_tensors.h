#pragma once

#include <string>
#include <vector>

#include "core/formats/format.h"
#include "core/formats/host_order.h"

namespace dumplens {

// A tensor within a file that holds many.
struct StoredTensor {
  struct Extent {
    uint64_t offset_bytes = 0, length_bytes = 0;
  };

  TensorLayout layout;          // Its offset counts from the start of the extents.
  std::vector<Extent> extents;  // Joined in this order.
  DeviceForm device;
  std::optional<uint32_t> crc32;  // Of the extents, where the format keeps one.
  std::optional<Error> error;     // Why it is listed but cannot be read.

  uint64_t size_bytes() const;
  // Sets `error` unless the extents are just what the type and shape need.
  void RequireExactSize();
  // The extents as one source, or `error`.
  Result<SourcePtr> OpenIn(SourcePtr file) const;
  // Checks `crc32`, if there is one. It may suspend.
  Status VerifyIn(SourcePtr file, Work& work) const;
};

struct NamedTensor {
  std::string name;
  StoredTensor tensor;
};

// The values of tensors whose layouts were learnt on opening. `Storage::detail` is the row.
class StoredTensors : public ValueSource {
 public:
  // Tensors of strings, and those with an error, get their facts at once.
  void Add(DumpBuilder& builder, TensorEntry entry, FileId file, StoredTensor tensor);

  Result<TensorReader> Open(const Dump& dump, const TensorRecord& tensor) const override;
  uint64_t StoredBytes(const Dump& dump, const TensorRecord& tensor) const override;
  void Announce(const Dump& dump, const TensorRecord& tensor) const override;
  bool HasOwnCrc(const Dump& dump, const TensorRecord& tensor) const override;
  Status VerifyOwnCrc(const Dump& dump, const TensorRecord& tensor, Work& work) const override;

 private:
  const StoredTensor& row(const TensorRecord& tensor) const { return rows_[tensor.storage.detail]; }

  std::vector<StoredTensor> rows_;
};

}  // namespace dumplens
