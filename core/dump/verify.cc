#include "core/dump/verify.h"

#include <algorithm>
#include <set>

#include "core/dump/scan.h"

namespace dumplens {
namespace {

constexpr uint64_t kRemoteBudgetBytes = 2 << 20;

// The zip member that is, or holds, the tensor's file; or else that file.
const FileEntry& CheckedUnit(const Dump& dump, TensorId id) {
  const FileEntry* entry = &(*dump.files())[dump.tensors()[id].storage.file];
  while (entry->encoding == FileEntry::Encoding::kPlain) entry = &(*dump.files())[entry->parent];
  return *entry;
}

bool MayHaveCrc(const Dump& dump, TensorId id) {
  const TensorRecord& tensor = dump.tensors()[id];
  if (!dump.HasValues(id) || tensor.storage.file == kNoFile) return false;
  if (dump.facts(id) != nullptr && dump.facts(id)->error) return false;
  const FileEntry::Encoding encoding = CheckedUnit(dump, id).encoding;
  return encoding == FileEntry::Encoding::kZipStored ||
         encoding == FileEntry::Encoding::kZipDeflated ||
         tensor.storage.source->HasOwnCrc(dump, tensor);
}

// Inflating a member to its end checks it, and so reading a tensor that fills one has.
bool WasCheckedByReading(const Dump& dump, TensorId id) {
  const FileEntry& unit = CheckedUnit(dump, id);
  return unit.encoding == FileEntry::Encoding::kZipDeflated &&
         ScanCost(dump, id) == unit.size_bytes;
}

class Verifier {
 public:
  Verifier(std::vector<TensorId> tensors, uint64_t unverified)
      : tensors_(std::move(tensors)), result_{.unverified = unverified} {}

  Verification Run(Dump& dump, Work& work) {
    while (next_ < tensors_.size()) {
      if (next_ == announced_end_) {
        work.Report({"Checking CRCs", next_, tensors_.size()});
        AnnounceAhead(dump);
      }
      if (const Status verdict = Check(dump, dump.tensors()[tensors_[next_]], work); !verdict) {
        dump.MarkAsDamaged(tensors_[next_], verdict.error());
        ++result_.damaged;
      }
      ++next_;
      work.Yield();
    }
    return result_;
  }

 private:
  void AnnounceAhead(const Dump& dump) {
    constexpr uint64_t kBytesAhead = 8 << 20;
    for (uint64_t bytes = 0; announced_end_ < tensors_.size() && bytes < kBytesAhead;) {
      const TensorRecord& tensor = dump.tensors()[tensors_[announced_end_++]];
      if (dump.FetchesAhead()) tensor.storage.source->Announce(dump, tensor);
      bytes += tensor.storage.source->StoredBytes(dump, tensor);
    }
  }

  Status Check(const Dump& dump, const TensorRecord& tensor, Work& work) {
    if (tensor.storage.file != last_file_) {
      last_file_verdict_ = dump.files()->Verify(tensor.storage.file, work);
      last_file_ = tensor.storage.file;
    }
    DL_TRY(Status(last_file_verdict_));
    return tensor.storage.source->VerifyOwnCrc(dump, tensor, work);
  }

  std::vector<TensorId> tensors_;
  Verification result_;
  size_t next_ = 0, announced_end_ = 0;
  FileId last_file_ = kNoFile;
  Status last_file_verdict_;
};

template <class MakeVerifier>
Verification RunVerifier(Dump& dump, Work& work, MakeVerifier make) {
  if (dump.files() == nullptr) return {};
  const std::string key = fmt::format("verify {}", static_cast<const void*>(&dump));
  const Verification result = work.Keep(key, make).Run(dump, work);
  work.Forget(key);
  return result;
}

}  // namespace

Verification VerifyAll(Dump& dump, Work& work) {
  return RunVerifier(dump, work, [&] {
    std::vector<TensorId> tensors;
    for (TensorId id = 0; id < dump.tensors().size(); ++id) {
      if (MayHaveCrc(dump, id)) tensors.push_back(id);
    }
    return Verifier(std::move(tensors), 0);
  });
}

Verification VerifyCited(Dump& dump, std::span<const TensorId> tensors, Work& work) {
  return RunVerifier(dump, work, [&] {
    uint64_t budget_bytes = dump.files()->host().is_remote() ? kRemoteBudgetBytes : UINT64_MAX;
    uint64_t unverified = 0;
    std::set<TensorId> seen;
    std::vector<TensorId> chosen;
    for (const TensorId id : tensors) {
      if (!seen.insert(id).second || !MayHaveCrc(dump, id) || WasCheckedByReading(dump, id))
        continue;
      const FileEntry& unit = CheckedUnit(dump, id);
      const uint64_t bytes = std::max(unit.packed_bytes, ScanCost(dump, id));
      if (bytes > budget_bytes) {
        ++unverified;
        continue;
      }
      budget_bytes -= bytes;
      chosen.push_back(id);
    }
    return Verifier(std::move(chosen), unverified);
  });
}

}  // namespace dumplens
