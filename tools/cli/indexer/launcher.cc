#include "tools/cli/indexer/launcher.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <thread>

#include "core/base/text.h"

namespace dumplens::indexer {
namespace {

struct Variables {
  const char* number;
  const char* count;
};

// Slurm comes last, because mpirun inside an allocation inherits its variables.
constexpr std::array<Variables, 4> kLaunchers = {{
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
    {"PMI_RANK", "PMI_SIZE"},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
    {"SLURM_PROCID", "SLURM_NTASKS"},
}};

// A batch script is itself "task 0 of N", although nothing has started the others.
bool IsBatchScript() {
  return std::getenv("SLURM_JOB_ID") != nullptr && std::getenv("SLURM_STEP_ID") == nullptr &&
         std::getenv("SLURM_STEPID") == nullptr;
}

}  // namespace

Result<index::Shard> ParseShard(std::string_view text) {
  const auto parts = Split(text, '/');
  if (parts.size() == 2) {
    const auto number = ParseUnsigned(parts[0]), count = ParseUnsigned(parts[1]);
    if (number && count && *number < *count && *count <= index::kMaxShards) {
      return index::Shard{static_cast<uint32_t>(*number), static_cast<uint32_t>(*count)};
    }
  }
  return Fail(Code::kInvalidArgument, "a shard is I/N with I from 0 to N - 1, not '{}'", text);
}

Result<std::optional<index::Shard>> ShardFromLauncher() {
  for (const Variables& names : kLaunchers) {
    const char* number = std::getenv(names.number);
    const char* count = std::getenv(names.count);
    if (number == nullptr || count == nullptr) continue;
    if (std::string_view(names.count) == "SLURM_NTASKS" && IsBatchScript()) continue;
    return DL_TRY(InFile(fmt::format("{} and {}", names.number, names.count),
                         ParseShard(fmt::format("{}/{}", number, count))));
  }
  return std::nullopt;
}

unsigned ThreadsPerProcess(unsigned cores) {
  const auto number = [](const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr ? ParseUnsigned(value).value_or(0) : 0;
  };
  const uint64_t neighbours =
      std::max({uint64_t{1}, number("OMPI_COMM_WORLD_LOCAL_SIZE"), number("MPI_LOCALNRANKS")});
  const uint64_t granted = number("SLURM_CPUS_PER_TASK");
  const uint64_t fair = granted > 0 ? granted : std::thread::hardware_concurrency() / neighbours;
  return static_cast<unsigned>(std::clamp<uint64_t>(fair, 1, cores));
}

}  // namespace dumplens::indexer
