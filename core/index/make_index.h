#pragma once

#include <span>
#include <string_view>

#include "core/index/index_file.h"
#include "core/index/indexed_dump.h"

namespace dumplens::index {

struct Contents {
  std::span<const TensorId> tensors;  // Their files are listed, and such facts as they have.
  bool side_files = true;  // Also every other file, and what opening read. One shard's job.
  std::string_view root;   // What to cut from the front of the host's paths.
};

// `opened` must have been opened for indexing.
Result<IndexFile> MakeIndex(const IndexedDump& opened, const Header& header,
                            const Contents& contents);

}  // namespace dumplens::index
