#include "core/archive/file_table.h"

#include <algorithm>

#include "core/archive/checksum.h"
#include "core/archive/inflated_source.h"
#include "core/archive/zip.h"

namespace dumplens {

namespace {

// A local header's length is known only once it is read; this is enough for usual extra fields.
uint64_t UsualHeaderBytes(const FileEntry& member) { return member.path.size() + 128; }

// A member's bytes as they lie in the zip. A small one comes with its header, in one read.
Result<SourcePtr> PackedBytes(SourcePtr archive, const FileEntry& member) {
  constexpr uint64_t kSmallBytes = 16 << 10;
  if (member.packed_bytes <= kSmallBytes && member.offset < archive->size_bytes()) {
    const uint64_t length = std::min(UsualHeaderBytes(member) + member.packed_bytes,
                                     archive->size_bytes() - member.offset);
    SourcePtr held = MemorySource(DL_TRY(archive->ReadBytes(member.offset, length)));
    FileEntry at_start = member;
    at_start.offset = 0;
    const Result<uint64_t> offset = ZipDataOffset(*held, at_start);
    if (offset && *offset + member.packed_bytes <= length) {
      return SubSource(std::move(held), *offset, member.packed_bytes);
    }
  }
  const uint64_t offset = DL_TRY(ZipDataOffset(*archive, member));
  return SubSource(std::move(archive), offset, member.packed_bytes);
}

}  // namespace

Result<SourcePtr> FileTable::Open(FileId id) const {
  const FileEntry& entry = entries_[id];
  if (entry.encoding == FileEntry::Encoding::kHost) {
    return host_->Open(static_cast<size_t>(entry.offset));
  }
  DL_TRY(KnownVerdict(id));
  SourcePtr bytes = DL_TRY(Open(entry.parent));
  if (entry.encoding == FileEntry::Encoding::kPlain) {
    return SubSource(std::move(bytes), entry.offset, entry.size_bytes);
  }
  if (entry.encoding != FileEntry::Encoding::kGzip) {
    bytes = DL_TRY(PackedBytes(std::move(bytes), entry));
  }
  if (entry.encoding == FileEntry::Encoding::kZipStored) return bytes;
  return InflatedSource(std::move(bytes), id, entry, inflated_);
}

void FileTable::Announce(FileId id, uint64_t length) const { AnnounceRange(id, 0, length); }

void FileTable::AnnounceRange(FileId id, uint64_t offset, uint64_t length) const {
  const FileEntry& entry = entries_[id];
  if (offset >= entry.size_bytes) return;
  length = std::min(length, entry.size_bytes - offset);
  const uint64_t header_bytes = UsualHeaderBytes(entry);
  switch (entry.encoding) {
    case FileEntry::Encoding::kHost:
      if (const Result<SourcePtr> source = Open(id)) (*source)->Announce(offset, length);
      break;
    case FileEntry::Encoding::kPlain:
      AnnounceRange(entry.parent, entry.offset + offset, length);
      break;
    case FileEntry::Encoding::kZipStored:
      AnnounceRange(entry.parent, entry.offset + offset, header_bytes + length);
      break;
    case FileEntry::Encoding::kZipDeflated:
      if (entry.size_bytes > kInflateWholeBytes) {
        if (offset > 0) break;
        length = std::min(entry.packed_bytes, length + InflateCache::kBlockBytes);
      } else {
        length = entry.packed_bytes;
      }
      AnnounceRange(entry.parent, entry.offset, header_bytes + length);
      break;
    case FileEntry::Encoding::kGzip:
    case FileEntry::Encoding::kZipRefused:
      break;
  }
}

Status FileTable::Verify(FileId id, Work& work) const {
  if (id == kNoFile) return {};
  const FileEntry& entry = entries_[id];
  if (entry.encoding == FileEntry::Encoding::kHost) return {};
  // A gzip file's own CRC was checked when it was listed.
  if (entry.encoding == FileEntry::Encoding::kGzip) return {};
  if (entry.encoding == FileEntry::Encoding::kPlain) return Verify(entry.parent, work);
  {
    const std::lock_guard lock(mutex_);
    if (const auto known = verdicts_.find(id); known != verdicts_.end()) return known->second;
  }

  const std::string key = fmt::format("archive.verify.{}.{}", static_cast<const void*>(this), id);
  Status verdict = VerifyCrc32(DL_TRY(Open(id)), entry.crc32, work, key);
  // The host may do better next time, and a sound member is worth remembering only if it is large.
  if (verdict ? entry.size_bytes > InflateCache::kBlockBytes : verdict.error().code != Code::kIo) {
    const std::lock_guard lock(mutex_);
    verdicts_.emplace(id, verdict);
  }
  return verdict;
}

Status FileTable::KnownVerdict(FileId id) const {
  const std::lock_guard lock(mutex_);
  const auto known = verdicts_.find(id);
  return known == verdicts_.end() ? Status() : known->second;
}

}  // namespace dumplens
