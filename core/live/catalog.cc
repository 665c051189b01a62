#include "core/live/catalog.h"

#include <algorithm>

namespace dumplens::live {
namespace {

uint32_t RootIdOf(const graph::Graph& graph) {
  return graph.root_id().value_or(graph.number().value_or(0));
}

std::optional<uint64_t> DeclaredBytes(const graph::OutputType& type) {
  if (!type.shape) return std::nullopt;
  Shape shape;
  for (const int64_t extent : *type.shape) {
    if (extent < 0) return std::nullopt;
    shape.push_back(static_cast<uint64_t>(extent));
  }
  const Result<uint64_t> bytes = PayloadBytes(shape, type.dtype);
  return bytes ? std::optional(*bytes) : std::nullopt;
}

// A parameter goes by its path in the scope tree, as with MindInsight, so that a job's log reads
// the same with either.
std::string NameOnWire(const graph::Graph& graph, graph::NodeId id) {
  const graph::Node& node = graph.nodes()[id];
  const auto consumers = graph.Consumers(id);
  if (node.kind != graph::NodeKind::kParameter || consumers.empty()) return std::string(node.name);
  return fmt::format("{}/{}", graph.nodes()[consumers.front().node].scope, node.name);
}

}  // namespace

Catalog::Catalog(std::vector<graph::GraphPtr> graphs) : graphs_(std::move(graphs)) {
  const auto place = [](const graph::GraphPtr& graph) {
    const uint32_t number = graph->number().value_or(0);
    return std::pair(number != RootIdOf(*graph), number);
  };
  std::stable_sort(graphs_.begin(), graphs_.end(),
                   [&](const auto& a, const auto& b) { return place(a) < place(b); });
  for (const graph::GraphPtr& graph : graphs_) {
    std::vector<uint32_t>& first_rows = first_rows_.emplace_back(1, rows_.size());
    for (graph::NodeId id = 0; id < graph->nodes().size(); ++id) {
      AddRows(*graph, id);
      first_rows.push_back(rows_.size());
    }
  }
}

void Catalog::AddRows(const graph::Graph& graph, graph::NodeId id) {
  const graph::Node& node = graph.nodes()[id];
  if (graph.Find(node.name) != id) return;  // A Load, named like its parameter.
  const bool is_operator = node.kind == graph::NodeKind::kOperator;
  std::vector<graph::OutputType> outputs = graph.Outputs(id);
  if (outputs.empty() && node.kind != graph::NodeKind::kConstant) outputs.emplace_back();
  for (uint32_t slot = 0; slot < outputs.size(); ++slot) {
    const bool is_known = IsNumeric(outputs[slot].dtype);
    if (!is_known && node.kind == graph::NodeKind::kConstant) continue;
    rows_.push_back({&node,
                     RootIdOf(graph),
                     {.node = NameOnWire(graph, id), .slot = slot, .truncate = !is_operator},
                     is_known ? DeclaredBytes(outputs[slot]) : std::nullopt});
  }
}

std::optional<Catalog::Location> Catalog::Locate(std::string_view node,
                                                 std::optional<uint32_t> root_id) const {
  std::optional<Location> best;
  for (size_t index = 0; index < graphs_.size(); ++index) {
    const graph::Graph& graph = *graphs_[index];
    std::optional<graph::NodeId> id = graph.Find(node);
    if (!id) {
      id = graph.Find(node.substr(node.rfind('/') + 1));
      if (!id || graph.nodes()[*id].kind == graph::NodeKind::kOperator) continue;
    }
    best = {index, *id};
    if (RootIdOf(graph) == root_id) break;
  }
  return best;
}

const graph::Graph* Catalog::FindGraph(std::string_view node,
                                       std::optional<uint32_t> root_id) const {
  const std::optional<Location> location = Locate(node, root_id);
  return location ? graphs_[location->graph].get() : nullptr;
}

std::optional<uint32_t> Catalog::FindRow(std::string_view node, uint32_t slot,
                                         std::optional<uint32_t> root_id) const {
  const std::optional<Location> location = Locate(node, root_id);
  if (!location) return std::nullopt;
  const std::vector<uint32_t>& first_rows = first_rows_[location->graph];
  for (uint32_t row = first_rows[location->node]; row < first_rows[location->node + 1]; ++row) {
    if (rows_[row].name.slot == slot) return row;
  }
  return std::nullopt;
}

}  // namespace dumplens::live
