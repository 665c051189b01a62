#pragma once

#include <memory>

#include "core/archive/member_lister.h"

namespace dumplens {

inline constexpr size_t kTarBlockBytes = 512;

// By its checksum, since the oldest tars have no magic.
bool IsTarHeader(ByteView block);

// Lists a ustar, GNU or pax archive.
std::unique_ptr<MemberLister> ListTar(SourcePtr archive);

}  // namespace dumplens
