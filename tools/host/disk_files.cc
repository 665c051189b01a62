#include "tools/host/disk_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <set>
#include <system_error>

namespace dumplens::host {
namespace {

namespace fs = std::filesystem;

// An iteration folder lies this far below its rank's.
constexpr int kDepthBelowRank = 3;

std::string SystemMessage() { return std::generic_category().message(errno); }

class DiskSource : public ByteSource {
 public:
  DiskSource(int descriptor, uint64_t size_bytes) : descriptor_(descriptor), size_(size_bytes) {}
  DiskSource(const DiskSource&) = delete;
  DiskSource& operator=(const DiskSource&) = delete;
  ~DiskSource() override { close(descriptor_); }

  uint64_t size_bytes() const override { return size_; }

 private:
  Status ReadInside(uint64_t offset, std::span<uint8_t> out) override {
    while (!out.empty()) {
      const ssize_t got = pread(descriptor_, out.data(), out.size(), static_cast<off_t>(offset));
      if (got < 0 && errno == EINTR) continue;
      if (got < 0) return Fail(Code::kIo, "cannot be read: {}", SystemMessage());
      if (got == 0) return Fail(Code::kTruncated, "it became shorter while it was being read");
      out = out.subspan(got);
      offset += got;
    }
    return {};
  }

  int descriptor_;
  uint64_t size_;
};

// The folder that listed paths are relative to: above the rank folder if the choice lies inside
// one.
fs::path BaseOf(const fs::path& chosen, bool is_folder) {
  fs::path folder = chosen;
  for (int up = 0; is_folder && up < kDepthBelowRank; ++up) {
    folder = folder.parent_path();
    if (folder.filename().string().starts_with("rank_")) return folder.parent_path();
  }
  return chosen.parent_path();
}

class DiskFiles : public HostFiles {
 public:
  DiskFiles(const fs::path& chosen, bool is_folder)
      : name_(chosen.filename().string()), base_(BaseOf(chosen, is_folder)) {
    std::vector<std::string> folders;
    Add(chosen.lexically_relative(base_).string(), folders);
    while (!folders.empty()) {
      const std::string folder = std::move(folders.back());
      folders.pop_back();
      std::error_code error;
      for (fs::directory_iterator it(base_ / folder, error), end; !error && it != end;
           it.increment(error)) {
        Add(folder + "/" + it->path().filename().string(), folders);
      }
      if (error) warnings_.push_back({folder, "cannot be listed: " + error.message()});
    }
    std::sort(list_.begin(), list_.end(), [](auto& a, auto& b) { return a.path < b.path; });
  }

  const std::string& name() const override { return name_; }
  const std::vector<HostFile>& list() const override { return list_; }
  std::vector<Warning> warnings() const override { return warnings_; }

  Result<SourcePtr> Open(size_t index) const override {
    const int descriptor = open(OnDisk(list_[index].path).c_str(), O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return Fail(Code::kIo, "cannot be opened: {}", SystemMessage());
    return std::make_shared<DiskSource>(descriptor, list_[index].size_bytes);
  }

 private:
  std::string OnDisk(const std::string& path) const { return base_.native() + "/" + path; }

  void Add(std::string path, std::vector<std::string>& folders) {
    struct stat status {};
    if (stat(OnDisk(path).c_str(), &status) != 0) {
      warnings_.push_back({path, "cannot be read: " + SystemMessage()});
    } else if (S_ISREG(status.st_mode)) {
      const int64_t modified_ms = status.st_mtim.tv_sec * 1000 + status.st_mtim.tv_nsec / 1000000;
      list_.push_back({std::move(path), static_cast<uint64_t>(status.st_size), modified_ms});
    } else if (S_ISDIR(status.st_mode) && seen_.emplace(status.st_dev, status.st_ino).second) {
      folders.push_back(std::move(path));
    }
  }

  std::string name_;
  fs::path base_;
  std::vector<HostFile> list_;
  std::vector<Warning> warnings_;
  std::set<std::pair<dev_t, ino_t>> seen_;  // Links may lead in a circle.
};

}  // namespace

Result<std::shared_ptr<const HostFiles>> ListDiskFiles(const std::string& path) {
  std::error_code error;
  const fs::path chosen = fs::canonical(path, error);
  if (error) {
    const bool is_missing = error == std::errc::no_such_file_or_directory;
    return Fail(is_missing ? Code::kNotFound : Code::kIo, "{}: {}", path, error.message());
  }
  const bool is_folder = fs::is_directory(chosen, error);
  if (!is_folder && !fs::is_regular_file(chosen, error)) {
    return Fail(Code::kUnsupported, "{}: a pipe or device cannot be read; save it to a file", path);
  }
  return std::make_shared<const DiskFiles>(chosen, is_folder);
}

}  // namespace dumplens::host
