#include "tools/cli/command.h"
#include "tools/cli/output.h"

namespace dumplens::cli {
namespace {

// One table, with a column for each key.
void PrintNodeList(std::string_view title, const Json& list, const std::vector<std::string>& keys) {
  if (list.empty()) return;
  std::vector<std::vector<std::string>> rows;
  for (const Json& entry : list) {
    std::vector<std::string>& row = rows.emplace_back();
    for (const std::string& key : keys) row.push_back(CellText(entry.value(key, Json())));
  }
  PrintLine();
  PrintLine(title);
  PrintTable(keys, rows);
}

void PrintNode(const Json& node) {
  PrintLine(fmt::format("{} ({})", CellText(node["node"].is_null() ? node["path"] : node["node"]),
                        CellText(node["node"].is_null() ? node["kind"] : node["type"])));
  if (!node["value"].is_null()) PrintLine("value: " + CellText(node["value"]));
  PrintNodeList("Inputs", node["inputs"], {"dtype", "shape", "value", "node"});
  PrintNodeList("Outputs", node["outputs"], {"slot", "dtype", "shape"});
  PrintNodeList("Consumers", node["consumers"], {"type", "node"});
  PrintNodeList("Tensors", node["rows"],
                {"step", "io", "slot", "min", "max", "mean", "nan", "pos_inf", "neg_inf"});
  PrintNodeList("Attributes", node["attributes"], {"name", "value"});
  PrintNodeList("Source", node["stack"], {"file", "line", "code"});
}

Result<Exit> RunNode(Invocation& invocation) {
  Json params = invocation.args();
  params["dump"] = DL_TRY(invocation.Open(params["path"].get<std::string>()));
  params.erase("path");  // The request would take it for a path in the tree.
  const Json reply = DL_TRY(invocation.Call("graph.node", params)).json;
  if (invocation.wants_json()) {
    PrintJson(reply);
  } else {
    PrintNode(reply);
  }
  return Exit::kNothingWrong;
}

const Registration kNodeCommand({
    .name = "node",
    .summary = "Show one node's inputs, consumers, attributes and source lines",
    .examples = {"dumplens node dump/ MatMul-op101", "dumplens node dump/ fc1.weight --step 1033"},
    .options = {DumpArgument(),
                {"NODE", "node", Option::Type::kText, "A full name or an unambiguous ending", true},
                {"--net", "net", Option::Type::kText, "The net whose tensors are shown"},
                {"--rank", "rank", Option::Type::kInteger, "By default the lowest"},
                {"--graph", "graph", Option::Type::kInteger,
                 "If several root graphs have the name"},
                {"--step", "step", Option::Type::kInteger, "By default the last"},
                {"--limit", "limit", Option::Type::kInteger, "Of inputs and of consumers (200)"}},
    .run = RunNode,
});

}  // namespace
}  // namespace dumplens::cli
