#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/dump/dump.h"

namespace dumplens::index {

// Stands for a tensor and for the state of every file that its facts rest on: a zip member's CRC,
// another file's size and time. When one changes so does the key, and old facts match nothing.
// None if the tensor has no file, or if a change to that could not be noticed.
std::optional<uint64_t> FactsKey(const Dump& dump, TensorId id);

// Key and facts of those of the tensors that have both.
Bytes SaveFacts(const Dump& dump, std::span<const TensorId> tensors);
Bytes SaveFacts(const Dump& dump);

// Gives saved facts back to the tensors of a dump.
class FactsRestorer {
 public:
  explicit FactsRestorer(Dump& dump);

  Status Restore(ByteView saved);

  // Of the tensors that could be restored, how many have been and how many have not.
  size_t restored() const { return restored_; }
  size_t lacking() const { return wanted_.size() - restored_; }

 private:
  Dump& dump_;
  std::vector<std::pair<uint64_t, TensorId>> wanted_;  // By key.
  size_t restored_ = 0;
};

// The host file that is, or at some depth holds, this file.
size_t HostIndexOf(const FileTable& files, FileId id);

// For each host file, a digest of its members if it is a zip, and otherwise 0.
std::vector<uint64_t> ZipDigests(const FileTable& files);

}  // namespace dumplens::index
