#pragma once

#include "core/dump/records.h"

namespace dumplens {

// The one serialised form of TensorFacts, shared by scan workers, indexes, caches and reports.
// Each record starts with its version, followed by its fields as varints and doubles.
void AppendFacts(const TensorFacts& facts, Bytes& out);

// Reads one record and moves `in` past it. A newer version is kUnsupported.
Result<TensorFacts> TakeFacts(ByteView& in);

}  // namespace dumplens
