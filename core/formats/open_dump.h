#pragma once

#include <memory>

#include "core/base/work.h"
#include "core/dump/dump.h"

namespace dumplens {

// Recognises what the files are and fills the model from names, headers and side files.
// Fails, naming the file and the cause, if nothing in them is a tensor or a graph.
Result<std::unique_ptr<Dump>> OpenDump(std::shared_ptr<const FileTable> files,
                                       std::vector<Warning> warnings, Work& work);

}  // namespace dumplens
