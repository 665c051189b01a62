#pragma once

#include <vector>

#include "core/base/byte_source.h"

namespace dumplens {

// The GraphProtos in a summary event log. A log that is still being written ends in the middle of a
// record, which is an error only if no graph came before.
Result<std::vector<Bytes>> ReadEventLogGraphs(ByteSource& source);

}  // namespace dumplens
