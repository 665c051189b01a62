#include "core/index/indexed_files.h"

#include <algorithm>

#include "core/index/index_file.h"

namespace dumplens::index {

class IndexedFiles::Source : public ByteSource {
 public:
  Source(const IndexedFiles& files, size_t index, SourcePtr source)
      : files_(files), index_(index), source_(std::move(source)) {}

  uint64_t size_bytes() const override { return source_->size_bytes(); }

  // Announcements are generous guesses, so only the start is compared.
  void Announce(uint64_t offset, uint64_t length) override {
    if (files_.ExcerptFrom(index_, offset).empty()) source_->Announce(offset, length);
  }

 private:
  Status ReadInside(uint64_t offset, std::span<uint8_t> out) override {
    const ByteView excerpt = files_.ExcerptFrom(index_, offset);
    if (excerpt.size() >= out.size()) {
      std::copy_n(excerpt.begin(), out.size(), out.begin());
    } else {
      DL_TRY(source_->Read(offset, out));
    }
    if (files_.recording_) files_.Record(index_, offset, offset + out.size());
    return {};
  }

  const IndexedFiles& files_;
  size_t index_;
  SourcePtr source_;
};

IndexedFiles::IndexedFiles(std::shared_ptr<const HostFiles> host) : host_(std::move(host)) {
  list_.reserve(host_->list().size());
  for (size_t i = 0; i < host_->list().size(); ++i) {
    if (IsPartOfIndex(host_->list()[i].path)) continue;
    list_.push_back(host_->list()[i]);
    host_index_.push_back(i);
  }
}

Result<SourcePtr> IndexedFiles::Open(size_t index) const {
  return std::make_shared<Source>(*this, index, DL_TRY(host_->Open(host_index_[index])));
}

void IndexedFiles::SetExcerpts(size_t index, Excerpts excerpts) {
  if (excerpts.empty()) {
    excerpts_.erase(index);
  } else {
    excerpts_[index] = std::move(excerpts);
  }
}

ByteView IndexedFiles::ExcerptFrom(size_t index, uint64_t offset) const {
  const auto file = excerpts_.find(index);
  if (file == excerpts_.end()) return {};
  const auto after = file->second.upper_bound(offset);
  if (after == file->second.begin()) return {};
  const auto& [start, bytes] = *std::prev(after);
  if (offset - start >= bytes->size()) return {};
  return ByteView(*bytes).subspan(static_cast<size_t>(offset - start));
}

void IndexedFiles::Record(size_t index, uint64_t offset, uint64_t end) const {
  const std::lock_guard lock(recorded_mutex_);
  Ranges& ranges = recorded_[index];
  auto next = ranges.upper_bound(offset);
  if (next != ranges.begin() && std::prev(next)->second >= offset) --next;
  for (; next != ranges.end() && next->first <= end; next = ranges.erase(next)) {
    offset = std::min(offset, next->first);
    end = std::max(end, next->second);
  }
  ranges[offset] = end;
}

}  // namespace dumplens::index
