#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/base/host_files.h"

namespace dumplens::host {

// Lists a folder at any depth, or names a single file. Sources are read-only.
Result<std::shared_ptr<const HostFiles>> ListDiskFiles(const std::string& path);

}  // namespace dumplens::host
