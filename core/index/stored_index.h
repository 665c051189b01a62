#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/dump/dump.h"
#include "core/index/index_file.h"
#include "core/index/indexed_files.h"

namespace dumplens::index {

// The index files that lie among a dump's own, merged. It believes nothing of a file that has
// changed, and has a warning for whatever it cannot use.
class StoredIndex {
 public:
  // It may suspend, and goes on where it stopped.
  void Load(const HostFiles& host, Work& work);

  // Lets unchanged files answer from their excerpts. `zip_digests` is empty until the archives'
  // directories have been read; call it again then.
  void Vouch(IndexedFiles& files, const std::vector<uint64_t>& zip_digests);

  // Gives the tensors their facts, and says what is damaged, missing or out of date.
  std::vector<Warning> Restore(Dump& dump);

 private:
  struct Part {
    std::string path;
    Header header;
    std::vector<std::shared_ptr<const Bytes>> blobs;
    Bytes facts;
  };
  struct Listed {
    FileRecord record;  // With its path as the host spells it.
    size_t part;
  };

  Status LoadPart(const HostFiles& host, size_t index);
  void WarnOfMissingShards();
  void WarnOfStaleness(size_t lacking_tensors);

  size_t next_host_file_ = 0;
  std::vector<Part> parts_;
  std::vector<Listed> listed_;  // By path, once loaded.
  std::vector<std::string> changed_paths_;
  std::vector<Warning> warnings_;
};

}  // namespace dumplens::index
