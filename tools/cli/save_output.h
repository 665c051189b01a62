#pragma once

#include <filesystem>
#include <string>

#include "core/api/json.h"
#include "tools/host/output_file.h"

namespace dumplens::cli {

// Writes a command's output file, unless that is one of the inputs among its arguments.
inline Status SaveOutput(const api::Json& args, const std::string& path, ByteView bytes) {
  for (const char* key : {"path", "reference_path", "watch_path"}) {
    std::error_code does_not_exist;
    if (std::filesystem::equivalent(path, args.value(key, std::string()), does_not_exist)) {
      return Fail(Code::kInvalidArgument, "{} is an input; choose another file to write", path);
    }
  }
  return host::WriteWholeFile(path, bytes);
}

}  // namespace dumplens::cli
