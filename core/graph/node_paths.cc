#include "core/graph/node_paths.h"

#include <algorithm>
#include <string>

#include "core/base/text.h"

namespace dumplens::graph {
namespace {

NodePath SplitAtLastSlash(std::string_view name, bool is_full_name) {
  const size_t slash = name.rfind('/');
  if (slash == std::string_view::npos || slash + 1 == name.size()) return {{}, name, is_full_name};
  return {name.substr(0, slash), name.substr(slash + 1), is_full_name};
}

// "encoder.0.weight" goes into "encoder/0".
std::string DottedScope(std::string_view name) {
  const size_t dot = name.rfind('.');
  std::string scope(name.substr(0, dot == std::string_view::npos ? 0 : dot));
  std::replace(scope.begin(), scope.end(), '.', '/');
  return scope;
}

// Undoes "/" -> "--", which is exact.
std::string UndoDashes(std::string_view name) {
  std::string path;
  for (size_t at = 0; at < name.size(); ++at) {
    const bool is_separator = name.substr(at).starts_with("--");
    path += is_separator ? '/' : name[at];
    if (is_separator) ++at;
  }
  return path;
}

// Undoes "/" -> "_", which is a guess. A scope is a top name or "{attribute}-{Class}"; attributes
// often hold underscores and classes seldom do, except at their start.
std::string UndoUnderscores(std::string_view scope) {
  std::string path(scope);
  size_t start = 0;
  for (size_t at = 0; at < path.size(); ++at) {
    if (path[at] != '_') continue;
    const std::string_view segment = scope.substr(start, at - start);
    const bool has_class = segment.find('-') != std::string_view::npos && !segment.ends_with('-');
    if (has_class || segment == "Default" || segment == "Gradients") {
      path[at] = '/';
      start = at + 1;
    }
  }
  return path;
}

NodePath PathOfFlattenedName(const Node& node, StringPool& pool) {
  const std::string_view name = node.name;
  if (name.find("--") != std::string_view::npos) {
    return SplitAtLastSlash(pool.Copy(UndoDashes(name)), false);
  }
  const size_t last = name.rfind(fmt::format("_{}-op", node.type));
  if (node.type.empty() || last == std::string_view::npos) {
    return {pool.Intern(DottedScope(name)), name, false};
  }
  return {pool.Intern(UndoUnderscores(name.substr(0, last))), name.substr(last + 1), false};
}

}  // namespace

NodePath PathOfOperator(const Graph& graph, NodeId id, StringPool& pool) {
  const Node& node = graph.nodes()[id];
  if (node.type == "Load" && graph.Find(node.name) != id) {  // It has its parameter's name.
    return SplitAtLastSlash(pool.Copy(NameFromOrdinal(node)), false);
  }
  const NodePath path = SplitAtLastSlash(node.name, true);
  if (path.scope.empty() && !node.scope.empty()) return {node.scope, node.name, false};
  return path;
}

NodePath PathOfLooseNode(const Node& node, StringPool& pool) {
  if (node.name.find('/') != std::string_view::npos) return SplitAtLastSlash(node.name, true);
  if (node.kind == NodeKind::kOperator) return PathOfFlattenedName(node, pool);
  if (node.kind == NodeKind::kConstant) return {kLooseConstants, node.name, false};
  return {pool.Intern(fmt::format("{}/{}", kLooseParameters, DottedScope(node.name))), node.name,
          false};
}

}  // namespace dumplens::graph
