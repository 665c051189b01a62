#pragma once

#include "core/archive/file_table.h"

namespace dumplens {

// One entry of an archive's own listing.
struct Member {
  enum class Kind : uint8_t { kFile, kFolder, kSymbolicLink, kHardLink, kOther };

  Kind kind = Kind::kFile;
  // `path` is the name as stored. It and `link_target` are valid until the next member is read.
  FileEntry entry;
  std::string_view link_target;
};

// Walks the members of one archive. After a Suspension, Next goes on with the same member.
class MemberLister {
 public:
  virtual ~MemberLister() = default;

  // False at the end. The members before an error are whole.
  virtual Result<bool> Next(Member& member) = 0;
};

}  // namespace dumplens
