// `verify`: checks the CRC of every zip member that holds tensors. Side files are checked when the
// dump is opened.

#include "core/api/method.h"

namespace dumplens::api {
namespace {

struct VerifyProgress {
  TensorId next = 0, announced_end = 0;
  FileId last_file = kNoFile;
  Status last_verdict;
  uint64_t damaged = 0;
};

void AnnounceFilesToVerify(const Dump& dump, VerifyProgress& progress) {
  constexpr uint64_t kBytesAhead = 8 << 20;
  TensorId& end = progress.announced_end;
  for (uint64_t bytes = 0; end < dump.tensors().size() && bytes < kBytesAhead; ++end) {
    const FileId file = dump.tensors()[end].storage.file;
    if (file == kNoFile || (*dump.files())[file].parent == kNoFile) continue;
    dump.files()->Announce(file, kBytesAhead);
    bytes += (*dump.files())[file].packed_bytes;
  }
}

void MarkAsDamaged(Dump& dump, TensorId id, const Error& error) {
  TensorFacts facts;
  facts.error = error;
  dump.SetFacts(id, std::move(facts));
}

Result<Json> VerifyDump(const Call& call) {
  Dump& dump = call.dump();
  auto& progress = call.work.Keep("verify", [] { return VerifyProgress(); });
  const size_t count = dump.files() == nullptr ? 0 : dump.tensors().size();
  while (progress.next < count) {
    if (progress.next == progress.announced_end) {
      call.work.Report({"Checking CRCs", progress.next, count});
      AnnounceFilesToVerify(dump, progress);
    }
    const FileId file = dump.tensors()[progress.next].storage.file;
    if (file != progress.last_file) progress.last_verdict = dump.files()->Verify(file, call.work);
    progress.last_file = file;
    if (!progress.last_verdict) {
      MarkAsDamaged(dump, progress.next, progress.last_verdict.error());
      ++progress.damaged;
    }
    ++progress.next;
    call.work.Yield();
  }
  return Json{{"tensors", count}, {"damaged", progress.damaged}};
}

const Method kVerifyDump("verify", VerifyDump);

}  // namespace
}  // namespace dumplens::api
