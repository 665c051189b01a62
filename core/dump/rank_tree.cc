#include "core/dump/rank_tree.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <unordered_set>

#include "core/base/text.h"
#include "core/dump/selection.h"
#include "core/graph/search.h"

namespace dumplens {
namespace {

using graph::Section;
using graph::TreeId;

// One for each graph, by the numbers that end their names.
std::vector<Section> GraphSections(const Rank& rank) {
  std::vector<Section> sections;
  for (const graph::GraphPtr& graph : rank.graphs) {
    const std::string name = graph->name().empty() ? "graph" : std::string(graph->name());
    sections.push_back({name, graph->root_id().value_or(graph->number().value_or(0)), graph, {}});
  }
  std::stable_sort(sections.begin(), sections.end(), [](const Section& a, const Section& b) {
    return a.graph->number().value_or(UINT32_MAX) < b.graph->number().value_or(UINT32_MAX);
  });
  return sections;
}

// The section of a program's root graph, which is added if there is none.
size_t HomeSection(const Dump& dump, const Program& program, std::vector<Section>& sections) {
  const auto find = [&](auto is_it) {
    return static_cast<size_t>(std::find_if(sections.begin(), sections.end(), is_it) -
                               sections.begin());
  };
  size_t home = find([&](const Section& section) {
    return section.graph_id == program.graph_id &&
           (!section.graph || section.graph->number().value_or(0) == program.graph_id);
  });
  // Old graphs and compiler graphs do not say which directory is theirs.
  for (DumpNodeId id = program.first_node; id < program.end_node && home == sections.size(); ++id) {
    const graph::Graph* graph = dump.nodes()[id].graph;
    if (graph != nullptr) home = find([&](const Section& it) { return it.graph.get() == graph; });
  }
  if (home == sections.size()) {
    sections.push_back({fmt::format("graph_{}", program.graph_id), program.graph_id, nullptr, {}});
  }
  return home;
}

std::vector<Section> SectionsOf(const Dump& dump, uint32_t rank) {
  const auto found = dump.ranks().find(rank);
  if (found == dump.ranks().end()) return {};
  std::vector<Section> sections = GraphSections(found->second);
  std::map<size_t, std::unordered_set<std::string_view>> listed;  // Nets may repeat a name.
  for (const Program& program : dump.programs()) {
    if (program.rank != rank || program.first_node == program.end_node) continue;
    const size_t home = HomeSection(dump, program, sections);
    for (DumpNodeId id = program.first_node; id < program.end_node; ++id) {
      const DumpNode& node = dump.nodes()[id];
      if (node.graph != nullptr || !listed[home].insert(node.name).second) continue;
      sections[home].loose.push_back({node.kind, node.name, node.type, {}, node.name});
    }
  }
  return sections;
}

bool HaveSameNodes(const Section& a, const Section& b) {
  return a.name == b.name && a.graph == b.graph &&
         std::equal(a.loose.begin(), a.loose.end(), b.loose.begin(), b.loose.end(),
                    [](const graph::Node& x, const graph::Node& y) {
                      return x.name == y.name && x.type == y.type;
                    });
}

// A parameter is also in the sub-graphs of the graph that it was matched to.
void LinkProgram(const Dump& dump, const Program& program, const graph::ScopeTree& tree,
                 std::vector<RankTree::Link>& links) {
  const auto sections = tree.sections();
  std::map<const graph::Graph*, uint32_t> section_of_graph;
  for (uint32_t at = 0; at < sections.size(); ++at) section_of_graph[sections[at].graph.get()] = at;

  for (DumpNodeId id = program.first_node; id < program.end_node; ++id) {
    const DumpNode& node = dump.nodes()[id];
    if (node.graph != nullptr && node.kind != graph::NodeKind::kParameter) {
      for (const auto& copy : tree.CopiesOf(section_of_graph[node.graph], node.graph_node)) {
        links.push_back({copy.node, id});
      }
      continue;
    }
    const std::vector<TreeId> leaves = tree.FindLeaves(node.name);
    for (const TreeId leaf : leaves) {
      const Section& section = sections[tree[leaf].section];
      const bool is_own = section.graph_id == program.graph_id || leaves.size() == 1 ||
                          (node.graph != nullptr && section.graph.get() == node.graph);
      if (is_own) links.push_back({leaf, id});
    }
  }
}

std::string SomeNames(const std::set<std::string_view>& names) {
  constexpr size_t kShown = 5;
  const auto end = std::next(names.begin(), static_cast<long>(std::min(kShown, names.size())));
  return fmt::format("{}{}", fmt::join(names.begin(), end, ", "),
                     end == names.end() ? "" : ", ...");
}

}  // namespace

RankTree::RankTree(const Dump& dump, uint32_t rank, std::shared_ptr<const graph::ScopeTree> tree)
    : rank_(rank), tree_(std::move(tree)) {
  for (const Program& program : dump.programs()) {
    if (program.rank == rank) LinkProgram(dump, program, *tree_, links_);
  }
  std::stable_sort(links_.begin(), links_.end(),
                   [](const Link& a, const Link& b) { return a.leaf < b.leaf; });
}

std::span<const RankTree::Link> RankTree::LinksIn(graph::TreeRange range) const {
  const auto before = [this](TreeId leaf) {
    const auto is_before = [leaf](const Link& link) { return link.leaf < leaf; };
    return static_cast<size_t>(std::partition_point(links_.begin(), links_.end(), is_before) -
                               links_.begin());
  };
  return std::span(links_).first(before(range.end)).subspan(before(range.first));
}

Result<std::vector<graph::Item>> RankTree::Resolve(std::string_view name) const {
  std::vector<graph::Item> items;
  if (const auto item = graph::FindItem(*tree_, name)) return std::vector{*item};
  // A scope may be named without its graph.
  for (uint32_t section = 0; section < tree_->sections().size(); ++section) {
    if (const auto id = tree_->FindPath(name, tree_->TopOf(section))) items.push_back({*id});
  }
  if (!items.empty()) return items;
  for (const TreeId leaf : DL_TRY(ResolveNode(name))) items.push_back({leaf});
  return items;
}

Result<std::vector<TreeId>> RankTree::ResolveNode(std::string_view name) const {
  std::vector<TreeId> leaves = tree_->FindLeaves(name);
  if (!leaves.empty()) return leaves;

  std::set<std::string_view> similar, ending, whole_ending;
  for (const TreeId leaf : DL_TRY(graph::Search(*tree_, {.text = std::string(name)}))) {
    const std::string_view full_name = tree_->NodeOf(leaf).name;
    similar.insert(full_name);
    if (!full_name.ends_with(name)) continue;
    ending.insert(full_name);
    if (full_name.substr(0, full_name.size() - name.size()).ends_with('/')) {
      whole_ending.insert(full_name);
    }
  }
  if (!whole_ending.empty()) ending = std::move(whole_ending);
  if (ending.size() == 1) return tree_->FindLeaves(*ending.begin());
  if (!ending.empty()) {
    return Fail(Code::kAmbiguous, "{} end in '{}': {}", Counted(ending.size(), "node"), name,
                SomeNames(ending));
  }
  if (!similar.empty()) {
    return Fail(Code::kNotFound, "rank {} has no node or scope '{}'; similar names are {}", rank_,
                name, SomeNames(similar));
  }
  std::set<std::string_view> tops;
  for (const TreeId top : tree_->Children(graph::kRoot)) tops.insert((*tree_)[top].label);
  return Fail(
      Code::kNotFound,
      "rank {} has no node or scope '{}'; `search` lists the nodes, and paths start with {}", rank_,
      name, SomeNames(tops));
}

Result<const RankTree*> RankTrees::Of(const Dump& dump, std::optional<uint32_t> rank) {
  const uint32_t number = rank.value_or(dump.ranks().empty() ? 0 : dump.ranks().begin()->first);
  if (const auto known = by_rank_.find(number); known != by_rank_.end()) return &known->second;
  if (!dump.ranks().empty()) DL_TRY(CheckSelection(dump, {.rank = number}));

  std::vector<Section> sections = SectionsOf(dump, number);
  auto tree = std::find_if(distinct_.begin(), distinct_.end(), [&](const auto& other) {
    return std::equal(sections.begin(), sections.end(), other->sections().begin(),
                      other->sections().end(), HaveSameNodes);
  });
  if (tree == distinct_.end()) {
    tree = distinct_.insert(tree, std::make_shared<graph::ScopeTree>(std::move(sections)));
  }
  return &by_rank_.try_emplace(number, dump, number, *tree).first->second;
}

}  // namespace dumplens
