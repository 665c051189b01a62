#include "core/base/text.h"
#include "tools/cli/command.h"
#include "tools/cli/output.h"

namespace dumplens::cli {
namespace {

// "0-2, 200-203"
std::string RangesText(const std::vector<int64_t>& numbers) {
  std::string text;
  for (size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
    text += fmt::format("{}{}", text.empty() ? "" : ", ", numbers[first]);
    if (last > first) text += fmt::format("-{}", numbers[last]);
  }
  return text.empty() ? "none" : text;
}

void PrintInfo(const Json& info) {
  std::vector<std::vector<std::string>> rows = {{"dump", CellText(info["name"])}};
  for (const Json& net : info["nets"]) {
    if (!CellText(net).empty()) rows.push_back({"net", CellText(net)});
  }
  rows.push_back({"ranks", RangesText(info["ranks"])});
  rows.push_back({"steps", RangesText(info["steps"])});
  const Json& bytes = info["stored_bytes"];
  rows.push_back({"tensors", fmt::format("{} ({} with values, {})", CellText(info["tensors"]),
                                         CellText(info["tensors_with_values"]),
                                         bytes.is_number() ? ByteCount(bytes) : CellText(bytes))});
  for (const Json& graph : info["graphs"]) {
    rows.push_back({"graph", fmt::format("{} ({})", CellText(graph["name"]),
                                         Counted(graph["operators"], "operator"))});
  }
  PrintTable({}, rows);
}

Result<Exit> RunInfoCommand(Invocation& invocation) {
  const Json info = DL_TRY(invocation.Ask("info"));
  invocation.wants_json() ? PrintJson(info) : PrintInfo(info);
  return Exit::kNothingWrong;
}

const Registration kInfoCommand({
    .name = "info",
    .summary = "List a dump's ranks, steps and graphs, without reading tensors",
    .examples = {"dumplens info dump.zip", "dumplens info dump/ --rank 0 --json"},
    .options = WithFilters({DumpArgument()}),
    .run = RunInfoCommand,
});

}  // namespace
}  // namespace dumplens::cli
