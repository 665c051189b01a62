#include "core/base/result.h"

namespace dumplens {

std::string_view Name(Code code) {
  switch (code) {
    case Code::kInvalidArgument:
      return "invalid_argument";
    case Code::kNotFound:
      return "not_found";
    case Code::kAmbiguous:
      return "ambiguous";
    case Code::kNotADump:
      return "not_a_dump";
    case Code::kUnsupported:
      return "unsupported";
    case Code::kDamaged:
      return "damaged";
    case Code::kTruncated:
      return "truncated";
    case Code::kTooLarge:
      return "too_large";
    case Code::kNoValues:
      return "no_values";
    case Code::kIo:
      return "io";
    case Code::kWrongState:
      return "wrong_state";
    case Code::kInternal:
      break;
  }
  return "internal";
}

}  // namespace dumplens
