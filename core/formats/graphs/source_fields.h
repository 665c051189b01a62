#pragma once

#include <functional>

#include "core/base/byte_source.h"
#include "core/graph/wire_fields.h"

namespace dumplens {

// Walks protobuf messages inside a file too large to read, stepping over what is not wanted.
class SourceFields {
 public:
  struct Span {
    uint64_t offset = 0, length = 0;
  };
  using Visit = std::function<Status(const graph::WireField&, Span payload)>;

  explicit SourceFields(ByteSource& source) : source_(source) {}

  Span whole() const { return {0, source_.size_bytes()}; }

  Status ForEach(Span message, const Visit& visit);

  // Valid until the next call. Small neighbouring reads share one read of the source.
  Result<ByteView> Read(Span span);
  // The same for a name or a shape, which is refused if it is unreasonably long.
  Result<ByteView> ReadShort(Span span);

 private:
  ByteSource& source_;
  Bytes window_;
  uint64_t window_offset_ = 0;
};

}  // namespace dumplens
