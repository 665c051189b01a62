#include "tools/http/served_dump.h"

#include <algorithm>

namespace dumplens::http {
namespace {

using Clock = std::chrono::steady_clock;

constexpr Clock::duration kShortestRest = std::chrono::seconds(1);
// Listing a million files on a shared file system is slow, and others need it too.
constexpr int kRestPerEffort = 10;

bool IsSameListing(const HostFiles& a, const HostFiles& b) {
  return std::equal(a.list().begin(), a.list().end(), b.list().begin(), b.list().end(),
                    [](const HostFile& x, const HostFile& y) {
                      return x.size_bytes == y.size_bytes && x.modified_ms == y.modified_ms &&
                             x.path == y.path;
                    });
}

}  // namespace

Result<std::unique_ptr<ServedDump>> ServedDump::Mount(SharedEngine& engine, std::string path,
                                                      Lister lister) {
  std::unique_ptr<ServedDump> dump(new ServedDump(engine, std::move(path), std::move(lister)));
  dump->files_ = DL_TRY(dump->lister_());
  dump->name_ = dump->files_->name();
  dump->next_look_ = Clock::now() + kShortestRest;
  engine.Use([&](api::Engine& core) { dump->session_ = core.Mount(dump->files_); });
  return dump;
}

void ServedDump::Follow() {
  const std::unique_lock lock(following_, std::try_to_lock);
  const Clock::time_point start = Clock::now();
  if (!lock || start < next_look_ || engine_.busy()) return;
  // A folder that cannot be listed just now stays as it was; reading from it will say why.
  if (auto files = lister_(); files && !IsSameListing(**files, *files_)) Adopt(std::move(*files));
  const Clock::time_point end = Clock::now();
  next_look_ = end + std::max(kShortestRest, (end - start) * kRestPerEffort);
}

void ServedDump::Adopt(std::shared_ptr<const HostFiles> files) {
  engine_.Use([&](api::Engine& core) {
    Work work;
    const auto session = core.FindSession(session_);
    if (!session || !(*session)->Reopen(files, work)) return;
    files_ = std::move(files);
    ++generation_;
  });
  engine_.AnnounceChange();
}

}  // namespace dumplens::http
