#pragma once

#include <vector>

#include "core/dump/records.h"
#include "core/formats/json_document.h"

namespace dumplens::msprobe {

struct CallTensor {
  Io io = Io::kOutput;
  uint32_t slot = 0;
  const JsonValue* json = nullptr;
};

// The tensors in one call's record. An argument's slot is its position, moved up by the tensors in
// any lists before it; keyword arguments and then a module's parameters follow.
std::vector<CallTensor> TensorsOfCall(const JsonValue& record);

TensorFacts RecordedFacts(const JsonValue& tensor);

}  // namespace dumplens::msprobe
