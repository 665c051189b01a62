#include "core/base/host_files.h"

namespace dumplens {

void MemoryFiles::Add(std::string path, Bytes bytes) {
  list_.push_back({std::move(path), bytes.size()});
  contents_.push_back(std::make_shared<const Bytes>(std::move(bytes)));
}

Result<SourcePtr> MemoryFiles::Open(size_t index) const { return MemorySource(contents_[index]); }

}  // namespace dumplens
