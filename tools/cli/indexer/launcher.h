#pragma once

#include <optional>
#include <string_view>

#include "core/index/index_file.h"

namespace dumplens::indexer {

// "I/N", counting from 0.
Result<index::Shard> ParseShard(std::string_view text);

// Which of how many processes this is, by the variables of Open MPI, a PMI launcher (MPICH, Intel
// MPI) or srun. Nothing outside a launcher.
Result<std::optional<index::Shard>> ShardFromLauncher();

// This process's part of the host's cores, so that a launcher's processes do not crowd each other.
unsigned ThreadsPerProcess(unsigned cores);

}  // namespace dumplens::indexer
