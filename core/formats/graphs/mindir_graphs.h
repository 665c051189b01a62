#pragma once

#include <vector>

#include "core/base/byte_source.h"
#include "core/graph/graph.h"

namespace dumplens {

// The element type that MindIR gives this number.
DType MindIrDType(int64_t number);

// The top graph of an exported MindIR model, then its functions. It reads no weights.
Result<std::vector<graph::GraphPtr>> ReadMindIrGraphs(ByteSource& source);

}  // namespace dumplens
