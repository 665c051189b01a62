#include "core/api/session.h"

#include "core/formats/open_dump.h"

namespace dumplens::api {
namespace {

struct Listing {
  std::shared_ptr<const FileTable> table;
  std::vector<Warning> warnings;
};

Result<std::unique_ptr<Dump>> ReadDump(const std::shared_ptr<const HostFiles>& files, Work& work) {
  const std::string key = fmt::format("listing {}", static_cast<const void*>(files.get()));
  Listing& listing = work.Keep(key, [] { return Listing(); });
  if (!listing.table) {
    listing.warnings = files->warnings();
    listing.table = DL_TRY(FileTable::Build(files, work, listing.warnings));
  }
  Result<std::unique_ptr<Dump>> dump = OpenDump(listing.table, listing.warnings, work);
  work.Forget(key);
  return dump;
}

}  // namespace

Status Session::EnsureOpen(Work& work) {
  if (dump_) return {};
  if (!files_) return Fail(Code::kWrongState, "no job has connected yet");
  dump_ = DL_TRY(ReadDump(files_, work));
  return {};
}

std::vector<Warning> Session::Warnings() const { return dump_->Warnings(); }

void Session::SetDump(std::unique_ptr<Dump> dump) {
  derived_.clear();
  dump_ = std::move(dump);
  ++generation_;
}

Status Session::Reopen(std::shared_ptr<const HostFiles> files, Work& work) {
  SetDump(DL_TRY(ReadDump(files, work)));
  files_ = std::move(files);
  return {};
}

void Session::ForgetState() {
  derived_.clear();
  state_.clear();
  ++generation_;
}

}  // namespace dumplens::api
