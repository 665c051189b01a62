#pragma once

#include <optional>
#include <vector>

#include "core/graph/graph.h"
#include "core/live/tensor_cache.h"

namespace dumplens::live {

// A job's graphs and every tensor that they could give it. Immutable.
class Catalog {
 public:
  struct Row {
    const graph::Node* node;
    uint32_t graph_id;
    TensorName name;
    std::optional<uint64_t> expected_bytes;  // By the graph, if its shape there is fixed.
  };

  Catalog() = default;
  explicit Catalog(std::vector<graph::GraphPtr> graphs);

  // Root graphs first, by number.
  const std::vector<graph::GraphPtr>& graphs() const { return graphs_; }
  const std::vector<Row>& rows() const { return rows_; }

  // By the name that a job uses. If several graphs have the node, those of `root_id` win, and then
  // the later one.
  const graph::Graph* FindGraph(std::string_view node, std::optional<uint32_t> root_id) const;
  std::optional<uint32_t> FindRow(std::string_view node, uint32_t slot,
                                  std::optional<uint32_t> root_id) const;

 private:
  struct Location {
    size_t graph;
    graph::NodeId node;
  };
  std::optional<Location> Locate(std::string_view node, std::optional<uint32_t> root_id) const;
  void AddRows(const graph::Graph& graph, graph::NodeId id);

  std::vector<graph::GraphPtr> graphs_;
  std::vector<Row> rows_;
  // By graph and node, with one more entry for the end.
  std::vector<std::vector<uint32_t>> first_rows_;
};

}  // namespace dumplens::live
