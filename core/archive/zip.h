#pragma once

#include <memory>

#include "core/archive/member_lister.h"

namespace dumplens {

// Lists a zip from the directory at its end.
Result<std::unique_ptr<MemberLister>> ListZipDirectory(SourcePtr archive);

// Lists a zip from the headers before its members, for one whose directory is lost.
std::unique_ptr<MemberLister> SalvageZip(SourcePtr archive);

// Where a member's packed bytes start. Reads its local header.
Result<uint64_t> ZipDataOffset(ByteSource& archive, const FileEntry& member);

// Why a kZipRefused member cannot be read, and what to do about it.
Error ZipRefusal(const FileEntry& member);

}  // namespace dumplens
