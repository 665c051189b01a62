#include "core/graph/graph.h"

#include "core/graph/proto_values.h"
#include "core/graph/source_stack.h"
#include "core/graph/wire_fields.h"
#include "proto/graph.pb.h"

namespace dumplens::graph {

std::optional<NodeId> Graph::Find(std::string_view name) const {
  return by_name_.Find(NameIndex::Hash(name), [&](NodeId id) { return nodes_[id].name == name; });
}

std::vector<OutputType> Graph::Outputs(NodeId id) const {
  if (nodes_[id].kind != NodeKind::kConstant) return DecodeOutputs(TypeOf(*this, id));
  return {TypeOfValue(ValueOf(*this, id))};
}

std::vector<Attribute> Graph::Attributes(NodeId id) const {
  std::vector<Attribute> attributes;
  for (const proto::NamedValueProto& attribute : AttributesOf(*this, id)) {
    attributes.push_back({attribute.key(), DecodeValue(attribute.value())});
  }
  return attributes;
}

std::optional<Value> Graph::ConstantValue(NodeId id) const {
  if (nodes_[id].kind != NodeKind::kConstant) return std::nullopt;
  const proto::ValueProto value = ValueOf(*this, id);
  if (value.ByteSizeLong() == 0) return std::nullopt;
  return DecodeValue(value);
}

std::vector<StackFrame> Graph::Stack(NodeId id) const { return ParseStack(StackText(id)); }

std::string_view Graph::StackText(NodeId id) const {
  if (nodes_[id].kind != NodeKind::kOperator) return {};
  return AsText(FieldPayload(records_[id], proto::NodeProto::kSourceAddressFieldNumber));
}

}  // namespace dumplens::graph
