#pragma once

#include "core/dump/dump_builder.h"
#include "core/report/container.h"

namespace dumplens::report {

// Fills `builder` from a report's inflated sections, which lie in `file`.
Status Decode(const Sections& sections, FileId file, DumpBuilder& builder);

}  // namespace dumplens::report
