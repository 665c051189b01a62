#pragma once

#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

namespace dumplens::graph {

using NodeId = uint32_t;

struct Edge {
  NodeId node;
  bool is_control = false;
};

// The edges of all nodes in one array: those of node i are [starts[i], starts[i + 1]).
struct Adjacency {
  std::vector<uint32_t> starts;
  std::vector<Edge> edges;

  std::span<const Edge> Of(NodeId id) const { return Of(id, id + 1); }
  std::span<const Edge> Of(NodeId first, NodeId end) const {
    return std::span(edges).subspan(starts[first], starts[end] - starts[first]);
  }

  // The same edges from their other ends.
  Adjacency Reversed() const {
    Adjacency reversed{std::vector<uint32_t>(starts.size()), std::vector<Edge>(edges.size())};
    for (const Edge& edge : edges) ++reversed.starts[edge.node + 1];
    std::partial_sum(reversed.starts.begin(), reversed.starts.end(), reversed.starts.begin());
    std::vector<uint32_t> next = reversed.starts;
    for (NodeId id = 0; id + 1 < starts.size(); ++id) {
      for (const Edge& edge : Of(id)) reversed.edges[next[edge.node]++] = {id, edge.is_control};
    }
    return reversed;
  }
};

}  // namespace dumplens::graph
