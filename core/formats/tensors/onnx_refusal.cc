#include "core/archive/member_names.h"
#include "core/formats/format.h"

namespace dumplens {
namespace {

bool IsOnnx(std::string_view path) { return HasExtension(path, ".onnx"); }

Status RefuseOnnx(Opening& /*opening*/, FileId /*file*/) {
  return Fail(Code::kUnsupported, "is an ONNX model; ONNX is not supported");
}

const Format kOnnx("onnx", Format::Phase::kLoose, IsOnnx, RefuseOnnx, 0);

}  // namespace
}  // namespace dumplens
