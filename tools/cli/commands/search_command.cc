#include "core/base/text.h"
#include "tools/cli/command.h"
#include "tools/cli/output.h"

namespace dumplens::cli {
namespace {

void PrintMatches(const Json& reply) {
  std::vector<std::vector<std::string>> rows;
  for (const Json& match : reply["nodes"]) {
    rows.push_back({CellText(match["type"]), CellText(match["node"])});
  }
  if (!rows.empty()) PrintTable({"type", "node"}, rows);
  const auto total = reply["total"].get<uint64_t>();
  PrintLine(rows.size() == total ? Counted(total, "node")
                                 : fmt::format("{} of {}; --limit 0 lists them all", rows.size(),
                                               Counted(total, "node")));
}

Result<Exit> RunSearch(Invocation& invocation) {
  const Json reply = DL_TRY(invocation.Ask("search"));
  if (invocation.wants_json()) {
    PrintJson(reply);
  } else {
    PrintMatches(reply);
  }
  return Exit::kNothingWrong;
}

const Registration kSearchCommand({
    .name = "search",
    .summary = "Find nodes by name, category, operator type or source line",
    .examples = {"dumplens search dump/ matmul", "dumplens search dump/ --regex 'fc[12].*MatMul'",
                 "dumplens search dump/ --category weight",
                 "dumplens search dump/ --source train.py:111"},
    .options = WithFilters({
        DumpArgument(),
        {"TEXT", "text", Option::Type::kText, "Any part of the full name, in any case"},
        {"--regex", "regex", Option::Type::kFlag, "Read TEXT and --source as RE2 expressions"},
        {"--case-sensitive", "case_sensitive", Option::Type::kFlag, "Tell upper from lower case"},
        {"--category", "category", Option::Type::kText,
         "weight, gradient, activation or parameter"},
        {"--type", "type", Option::Type::kText, "The operator type, such as Conv2D"},
        {"--source", "source", Option::Type::kText,
         "Any part of a stack frame, written as 'file:line code'"},
        {"--offset", "offset", Option::Type::kInteger, "Skip this many matches"},
        {"--limit", "limit", Option::Type::kInteger, "List at most this many (1,000); 0 for all"},
    }),
    .run = RunSearch,
});

}  // namespace
}  // namespace dumplens::cli
