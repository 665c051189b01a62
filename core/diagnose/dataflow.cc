#include "core/diagnose/dataflow.h"

#include <algorithm>
#include <map>

#include "core/base/text.h"

namespace dumplens::diagnose {
namespace {

// These bound the walks, so that a damaged or very sparsely dumped graph stays linear.
constexpr int kMaxViewHops = 64;
constexpr size_t kMaxOperands = 4096;
constexpr size_t kMaxHiddenSources = 16;

void SortUnique(std::vector<DumpNodeId>& nodes) {
  std::sort(nodes.begin(), nodes.end());
  nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
}

}  // namespace

// Links the nodes of one program that one graph describes.
class Dataflow::GraphLinker {
 public:
  GraphLinker(Dataflow& flow, const graph::Graph& graph, const std::vector<DumpNodeId>& nodes)
      : flow_(flow),
        graph_(graph),
        dumped_(graph.nodes().size()),
        hidden_sources_(graph.nodes().size()),
        is_token_(graph.nodes().size()) {
    for (const DumpNodeId node : nodes) dumped_[flow.dump_->nodes()[node].graph_node] = node;
  }

  void Link() {
    for (graph::NodeId id = 0; id < graph_.nodes().size(); ++id) {
      if (graph_.nodes()[id].kind != graph::NodeKind::kOperator) continue;
      const Kind& kind = KindOf(id);
      MarkTokensAndState(id, kind);
      if (dumped_[id] || kind.role == Role::kKernel) LinkKernel(id, kind.traits);
    }
  }

 private:
  enum class Role : uint8_t { kKernel, kLoad, kView, kGetItem, kTuple, kUpdateState };
  struct Kind {
    Role role = Role::kKernel;
    Traits traits;
  };

  const Kind& KindOf(graph::NodeId id) {
    const std::string_view type = graph_.nodes()[id].type;
    auto [entry, is_new] = kinds_.try_emplace(type);
    Kind& kind = entry->second;
    if (!is_new) return kind;
    kind.traits = TraitsOf(type);
    const std::string name = CanonicalType(type);
    if (kind.traits.is_view) kind.role = name == "load" ? Role::kLoad : Role::kView;
    if (name == "tuplegetitem") kind.role = Role::kGetItem;
    if (name == "maketuple" || name == "makelist") kind.role = Role::kTuple;
    if (name == "updatestate") kind.role = Role::kUpdateState;
    return kind;
  }

  // Side effects are ordered by a token that Load takes last and UpdateState first.
  void MarkTokensAndState(graph::NodeId id, const Kind& kind) {
    const auto inputs = graph_.Inputs(id);
    if (kind.role == Role::kUpdateState) {
      is_token_[id] = true;
      if (!inputs.empty()) is_token_[inputs[0].node] = true;
    }
    if (kind.role != Role::kLoad || inputs.empty()) return;
    if (inputs.size() > 1) is_token_[inputs[1].node] = true;
    if (const auto node = dumped_[inputs[0].node]) flow_.links_[*node].is_state = true;
  }

  uint32_t ItemIndex(std::span<const graph::Edge> inputs) const {
    const auto value = inputs.size() > 1 ? graph_.ConstantValue(inputs[1].node) : std::nullopt;
    if (!value || value->numbers.empty()) return 0;
    const double index = value->numbers[0];
    return index >= 0 && index < kMaxOperands ? static_cast<uint32_t>(index) : 0;
  }

  Operand Resolve(graph::NodeId direct) {
    graph::NodeId id = direct;
    std::optional<uint32_t> item;
    for (int hop = 0; hop < kMaxViewHops && !dumped_[id]; ++hop) {
      const auto inputs = graph_.Inputs(id);
      if (inputs.empty()) break;
      const Role role = KindOf(id).role;
      if (role == Role::kTuple && item && *item < inputs.size()) {
        id = inputs[*item].node;
        item.reset();
      } else if (role == Role::kGetItem || role == Role::kView || role == Role::kLoad) {
        if (role == Role::kGetItem) item = ItemIndex(inputs);
        id = inputs[0].node;
      } else {
        break;
      }
    }
    return {direct, id, item.value_or(0), dumped_[id], std::nullopt};
  }

  std::vector<Operand> OperandsOf(graph::NodeId id) {
    std::vector<Operand> operands;
    for (const graph::Edge& edge : graph_.Inputs(id)) {
      if (edge.is_control || is_token_[edge.node]) continue;
      const Operand operand = Resolve(edge.node);
      if (operand.node || KindOf(operand.producer).role != Role::kTuple) {
        operands.push_back(operand);
        continue;
      }
      for (const graph::Edge& item : graph_.Inputs(operand.producer)) {
        if (operands.size() < kMaxOperands) operands.push_back(Resolve(item.node));
      }
    }
    return operands;
  }

  bool IsLiteral(const Operand& operand) const {
    if (operand.node || graph_.nodes()[operand.producer].kind != graph::NodeKind::kConstant) {
      return false;
    }
    const auto value = graph_.ConstantValue(operand.producer);
    return value && !value->numbers.empty();
  }

  void LinkKernel(graph::NodeId id, const Traits& traits) {
    std::vector<Operand> operands = OperandsOf(id);
    std::vector<DumpNodeId> sources;
    uint32_t input_slot = 0;
    for (size_t position = 0; position < operands.size(); ++position) {
      Operand& operand = operands[position];
      if (dumped_[id] && !IsLiteral(operand)) operand.input_slot = input_slot++;
      if (operand.node) {
        sources.push_back(*operand.node);
        if (traits.Writes(position)) MarkWritten(*operand.node, dumped_[id]);
      } else {
        const auto& hidden = hidden_sources_[operand.producer];
        sources.insert(sources.end(), hidden.begin(), hidden.end());
      }
    }
    SortUnique(sources);
    if (const auto node = dumped_[id]) {
      for (const DumpNodeId source : sources) flow_.links_[source].consumers.push_back(*node);
      flow_.links_[*node].operands = std::move(operands);
      flow_.links_[*node].sources = std::move(sources);
      return;
    }
    const size_t kept = std::min(sources.size(), kMaxHiddenSources);
    hidden_sources_[id].assign(sources.end() - static_cast<ptrdiff_t>(kept), sources.end());
  }

  void MarkWritten(DumpNodeId node, std::optional<DumpNodeId> writer) {
    if (flow_.dump_->nodes()[node].kind != graph::NodeKind::kParameter) return;
    Links& links = flow_.links_[node];
    links.is_state = links.is_written = true;
    if (writer) links.writer = writer;
  }

  Dataflow& flow_;
  const graph::Graph& graph_;
  // These three are by graph node.
  std::vector<std::optional<DumpNodeId>> dumped_;
  std::vector<std::vector<DumpNodeId>> hidden_sources_;
  std::vector<bool> is_token_;
  std::unordered_map<std::string_view, Kind> kinds_;
};

bool IsBatchName(std::string_view name) {
  std::string word = Lower(name.substr(0, name.find_first_of("_0123456789")));
  if (word.size() > 1 && word.back() == 's') word.pop_back();
  return name.find('.') == std::string_view::npos &&
         IsAmong(word, "input arg data batch image img label target feature token x y");
}

Dataflow::Dataflow(const Dump& dump) : dump_(&dump), links_(dump.nodes().size()) {
  traits_.reserve(dump.nodes().size());
  std::map<std::pair<ProgramId, const graph::Graph*>, std::vector<DumpNodeId>> described;
  for (DumpNodeId id = 0; id < dump.nodes().size(); ++id) {
    const DumpNode& node = dump.nodes()[id];
    auto [entry, is_new] = traits_by_type_.try_emplace(node.type);
    if (is_new) entry->second = TraitsOf(node.type);
    traits_.push_back(&entry->second);
    if (node.graph != nullptr) described[{node.program, node.graph}].push_back(id);
    if (node.kind == graph::NodeKind::kParameter) {
      // A graph shows state by a Load or a write, but older ones have no Load.
      links_[id].is_state = node.graph != nullptr ? node.name.find('.') != std::string_view::npos
                                                  : !IsBatchName(node.name);
    }
  }
  for (const auto& [key, nodes] : described) GraphLinker(*this, *key.second, nodes).Link();
  for (Links& links : links_) SortUnique(links.consumers);
}

bool Dataflow::HasEdges(DumpNodeId node) const {
  return !links_[node].operands.empty() || !links_[node].consumers.empty();
}

std::optional<TensorId> Dataflow::Produced(const Operand& operand, int64_t step) const {
  if (!operand.node) return std::nullopt;
  const auto tensor = dump_->FindTensor(*operand.node, step, Io::kOutput, operand.slot);
  return tensor && IsState(*operand.node) ? JustBefore(*dump_, *tensor) : tensor;
}

std::optional<TensorId> JustBefore(const Dump& dump, TensorId tensor) {
  const auto previous = dump.Previous(tensor);
  if (!previous || dump.StepOf(*previous) + 1 == dump.StepOf(tensor)) return previous;
  // Graphs that take turns skip step numbers, and only their run history tells that from a gap.
  const Program& program = dump.ProgramOf(tensor);
  const auto& history = dump.ranks().at(program.rank).history;
  const auto ran = history.find(program.graph_id);
  const bool takes_turns = history.size() > 1 && ran != history.end() && !ran->second.empty();
  return takes_turns ? previous : std::nullopt;
}

}  // namespace dumplens::diagnose
