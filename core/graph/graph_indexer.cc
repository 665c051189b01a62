// Graph::Parse: finds the names and edges in an encoded GraphProto.

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "core/base/text.h"
#include "core/graph/graph.h"
#include "core/graph/per_node.h"
#include "core/graph/wire_fields.h"
#include "proto/graph.pb.h"

namespace dumplens::graph {
namespace {

// A summary operator's full name is the user's tag, such as "loss[:Scalar]".
bool IsSummaryTag(std::string_view name) {
  if (!name.ends_with(']')) return false;
  constexpr std::array kEndings = {"[:Scalar]", "[:Image]", "[:Tensor]", "[:Histogram]"};
  return std::any_of(kEndings.begin(), kEndings.end(),
                     [name](const char* ending) { return name.ends_with(ending); });
}

std::optional<uint32_t> ParseGraphNumber(std::string_view text) {
  const auto number = ParseUnsigned(text.substr(text.rfind('_') + 1));
  if (!number || *number > UINT32_MAX) return std::nullopt;
  return static_cast<uint32_t>(*number);
}

}  // namespace

class GraphIndexer {
 public:
  explicit GraphIndexer(Graph& graph) : graph_(graph) {}

  Status Run() {
    DL_TRY(SplitRecords());
    DL_TRY(ReadNodes());
    IndexNames();
    LinkInputs();
    graph_.consumers_ = graph_.inputs_.Reversed();
    for (const std::string_view key : result_keys_) {
      if (const auto id = FindKey(MakeKey(key))) graph_.results_.push_back(*id);
    }
    return {};
  }

 private:
  // The file is far larger than any cache, so all that is needed of a text is taken from it while
  // its record is being read.
  struct Key {
    std::string_view text;
    uint32_t ordinal = 0;  // If it is a number.
    uint32_t hash = 0;
  };
  struct NamedInput {
    Key key;
    NodeId consumer;
    bool is_control = false;
  };
  struct NodeHashes {
    uint32_t name, key;
  };

  static Key MakeKey(std::string_view text) {
    constexpr size_t kMaxDigits = 9;
    uint32_t ordinal = 0;
    const bool is_number = text.size() <= kMaxDigits && !text.starts_with('0') &&
                           std::all_of(text.begin(), text.end(), [&ordinal](char digit) {
                             ordinal = ordinal * 10 + static_cast<uint32_t>(digit - '0');
                             return digit >= '0' && digit <= '9';
                           });
    return {text, is_number ? ordinal : 0, NameIndex::Hash(text)};
  }

  Status SplitRecords() {
    using Proto = proto::GraphProto;
    const bool whole = ForEachField(graph_.encoded_, [&](const WireField& field, ByteView payload) {
      if (!field.is_delimited) return;
      switch (field.number) {
        case Proto::kNodeFieldNumber:
          return operators_.push_back(payload);
        case Proto::kParametersFieldNumber:
          return parameters_.push_back(payload);
        case Proto::kConstValsFieldNumber:
          return constants_.push_back(payload);
        case Proto::kOutputsFieldNumber:
          return result_keys_.push_back(
              AsText(FieldPayload(payload, proto::OutputProto::kNameFieldNumber)));
        case Proto::kNameFieldNumber:
          graph_.name_ = AsText(payload);
          return;
        case Proto::kRootNameFieldNumber:
          graph_.root_id_ = ParseGraphNumber(AsText(payload));
          return;
        default:
          return;
      }
    });
    if (!whole) return Fail(Code::kDamaged, "the graph is cut short or is not a GraphProto");
    return {};
  }

  Status ReadNodes() {
    const size_t count = operators_.size() + parameters_.size() + constants_.size();
    graph_.nodes_.reserve(count);
    graph_.records_.reserve(count);
    hashes_.reserve(count);
    named_inputs_.reserve(operators_.size() * 3);
    for (const ByteView record : operators_) {
      if (!ReadOperator(record)) {
        return Fail(Code::kDamaged, "operator {} of the graph is malformed", next_id() + 1);
      }
    }
    graph_.operator_count_ = graph_.nodes_.size();
    for (const ByteView record : parameters_) {
      const auto name = AsText(FieldPayload(record, proto::ParameterProto::kNameFieldNumber));
      Add({NodeKind::kParameter, name, "Parameter", {}, name}, record);
    }
    for (const ByteView record : constants_) {
      const auto key = AsText(FieldPayload(record, proto::NamedValueProto::kKeyFieldNumber));
      const auto name = AsText(FieldPayload(record, proto::NamedValueProto::kFullNameFieldNumber));
      Add({NodeKind::kConstant, name.empty() ? key : name, "Const", {}, key}, record);
    }
    return {};
  }

  DL_PER_NODE bool ReadOperator(ByteView record) {
    using Proto = proto::NodeProto;
    const size_t earlier_inputs = named_inputs_.size();
    Node node;
    bool inputs_whole = true;
    const bool whole = ForEachField(record, [&](const WireField& field, ByteView payload) {
      if (!field.is_delimited) return;
      if (field.number == Proto::kInputFieldNumber) inputs_whole &= ReadInput(payload);
      if (field.number == Proto::kNameFieldNumber) node.key = AsText(payload);
      if (field.number == Proto::kOpTypeFieldNumber) node.type = SharedType(AsText(payload));
      if (field.number == Proto::kScopeFieldNumber) node.scope = AsText(payload);
      if (field.number == Proto::kFullNameFieldNumber) node.name = AsText(payload);
    });
    if (node.key.empty()) {  // A call to a sub-graph leaves an empty node.
      named_inputs_.resize(earlier_inputs);
    } else {
      if (node.name.empty() || IsSummaryTag(node.name)) {
        node.name = graph_.made_names_.Copy(NameFromOrdinal(node));
      }
      Add(node, record);
    }
    return whole && inputs_whole;
  }

  bool ReadInput(ByteView record) {
    NamedInput& input = named_inputs_.emplace_back(NamedInput{{}, next_id()});
    return ForEachField(record, [&](const WireField& field, ByteView payload) {
      if (field.number == proto::InputProto::kNameFieldNumber) input.key = MakeKey(AsText(payload));
      if (field.number == proto::InputProto::kTypeFieldNumber) input.is_control = field.value == 1;
    });
  }

  NodeId next_id() const { return static_cast<NodeId>(graph_.nodes_.size()); }

  std::string_view SharedType(std::string_view type) {
    const auto next = static_cast<uint32_t>(types_.size());
    const uint32_t at = by_type_.FindOrAdd(NameIndex::Hash(type), next,
                                           [&](uint32_t other) { return types_[other] == type; });
    if (at == next) types_.push_back(type);
    return types_[at];
  }

  DL_PER_NODE void Add(const Node& node, ByteView record) {
    if (node.key.empty()) return;
    const Key key = MakeKey(node.key);
    // MindSpore numbers its operators from 1, which spares their keys a place in the index.
    if (node.kind == NodeKind::kOperator && counted_ == next_id() && key.ordinal == counted_ + 1) {
      ++counted_;
    }
    graph_.nodes_.push_back(node);
    graph_.records_.push_back(record);
    hashes_.push_back({NameIndex::Hash(node.name), key.hash});
  }

  DL_PER_NODE std::optional<NodeId> FindKey(const Key& key) const {
    if (key.ordinal > 0 && key.ordinal <= counted_) return key.ordinal - 1;
    return by_key_.Find(key.hash, [&](NodeId id) { return graph_.nodes_[id].key == key.text; });
  }

  // Parameters go first, so that they win over operators of the same name.
  void IndexNames() {
    graph_.by_name_.Reserve(next_id());
    by_key_.Reserve(next_id() - counted_);
    for (auto id = static_cast<NodeId>(graph_.operator_count_); id < next_id(); ++id) IndexNode(id);
    for (NodeId id = 0; id < graph_.operator_count_; ++id) IndexNode(id);
  }

  DL_PER_NODE void IndexNode(NodeId id) {
    const std::vector<Node>& nodes = graph_.nodes_;
    graph_.by_name_.FindOrAdd(hashes_[id].name, id,
                              [&](NodeId other) { return nodes[other].name == nodes[id].name; });
    if (id < counted_) return;
    by_key_.FindOrAdd(hashes_[id].key, id,
                      [&](NodeId other) { return nodes[other].key == nodes[id].key; });
  }

  // Edges to nodes that the graph lacks are dropped.
  void LinkInputs() {
    auto& [starts, edges] = graph_.inputs_;
    starts.assign(graph_.nodes_.size() + 1, 0);
    edges.reserve(named_inputs_.size());
    for (const NamedInput& input : named_inputs_) {
      if (const auto producer = FindKey(input.key)) {
        edges.push_back({*producer, input.is_control});
        ++starts[input.consumer + 1];
      }
    }
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
  }

  Graph& graph_;
  std::vector<ByteView> operators_, parameters_, constants_;
  std::vector<std::string_view> result_keys_;
  std::vector<NamedInput> named_inputs_;
  std::vector<NodeHashes> hashes_;
  std::vector<std::string_view> types_;
  NameIndex by_key_, by_type_;
  NodeId counted_ = 0;  // This many operators have their ordinals for keys.
};

std::string NameFromOrdinal(const Node& node) {
  return fmt::format("{}{}{}-op{}", node.scope, node.scope.empty() ? "" : "/", node.type, node.key);
}

Result<GraphPtr> Graph::Parse(std::shared_ptr<const Bytes> buffer, ByteView encoded) {
  if (encoded.size() > INT32_MAX) {
    return Fail(Code::kTooLarge, "the graph has {}; a protobuf message ends at 2 GiB",
                ByteCount(encoded.size()));
  }
  auto graph = std::make_shared<Graph>();
  graph->buffer_ = std::move(buffer);
  graph->encoded_ = encoded;
  DL_TRY(GraphIndexer(*graph).Run());
  return graph;
}

Result<GraphPtr> Graph::Parse(Bytes encoded) {
  const auto buffer = std::make_shared<const Bytes>(std::move(encoded));
  return Parse(buffer, *buffer);
}

std::optional<uint32_t> Graph::number() const { return ParseGraphNumber(name_); }

}  // namespace dumplens::graph
