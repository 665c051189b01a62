#include "core/graph/graph_builder.h"

#include "core/graph/proto_values.h"
#include "core/graph/source_stack.h"
#include "core/graph/wire_fields.h"

namespace dumplens::graph {
namespace {

// Encoded messages merge when joined, so a graph is written one node at a time.
void AppendPart(const proto::GraphProto& part, Bytes& encoded) {
  const size_t start = encoded.size();
  encoded.resize(start + part.ByteSizeLong());
  part.SerializeWithCachedSizesToArray(encoded.data() + start);
}

proto::GraphProto NamePart(std::string_view name, std::optional<uint32_t> root_id) {
  proto::GraphProto part;
  part.set_name(std::string(name));
  if (root_id) part.set_root_name(std::to_string(*root_id));
  return part;
}

void EncodeOutput(const OutputType& output, proto::TypeProto& type) {
  type.set_data_type(kProtoTensor);
  type.mutable_tensor_type()->set_elem_type(ToMindSporeType(output.dtype));
  if (!output.shape) return;
  proto::ShapeProto& shape = *type.mutable_tensor_type()->mutable_shape();
  for (const int64_t extent : *output.shape) shape.add_dim()->set_size(extent);
}

// Only inside a tuple can a shape be unknown.
void EncodeOutputs(std::span<const OutputType> outputs, proto::TypeProto& type) {
  if (outputs.size() == 1 && outputs[0].shape) return EncodeOutput(outputs[0], type);
  type.set_data_type(kProtoTuple);
  for (const OutputType& output : outputs) {
    EncodeOutput(output, *type.mutable_sequence_type()->add_elem_types());
  }
}

struct LiteralEncoder {
  void operator()(bool flag) const {
    value.set_dtype(ToMindSporeType(DType::kBool));
    value.set_bool_val(flag);
  }
  void operator()(int64_t number) const {
    value.set_dtype(ToMindSporeType(DType::kI64));
    value.set_int_val(number);
  }
  void operator()(double number) const {
    value.set_dtype(ToMindSporeType(DType::kF64));
    value.set_double_val(number);
  }
  void operator()(const std::string& text) const {
    value.set_dtype(kProtoString);
    value.set_str_val(text);
  }
  template <class Number>
  void operator()(const std::vector<Number>& numbers) const {
    value.set_dtype(kProtoTuple);
    for (const Number number : numbers) LiteralEncoder{*value.add_values()}(number);
  }

  proto::ValueProto& value;
};

void StripTensor(std::string& encoded) {
  const EmbeddedTensor tensor = DecodeTensor(encoded);
  proto::DebuggerTensor header;
  header.set_data_type(tensor.data_type);
  header.mutable_dims()->Add(tensor.dims.begin(), tensor.dims.end());
  encoded = header.SerializeAsString();
}

// Nested graphs are among the unknown fields. Protobuf limits the depth of this recursion.
void StripValue(proto::ValueProto& value) {
  value.mutable_unknown_fields()->clear();
  if (value.has_tensor_val()) StripTensor(*value.mutable_tensor_val());
  for (std::string& tensor : *value.mutable_tensor_vals()) StripTensor(tensor);
  for (proto::ValueProto& item : *value.mutable_values()) StripValue(item);
  for (proto::NamedValueProto& entry : *value.mutable_dict_val())
    StripValue(*entry.mutable_value());
}

void StripNamedValue(proto::NamedValueProto& named) {
  named.mutable_unknown_fields()->clear();
  if (named.has_value()) StripValue(*named.mutable_value());
}

void AddStrippedNode(const Graph& graph, NodeId id, bool keep_stacks, proto::GraphProto& part) {
  const Node& node = graph.nodes()[id];
  if (node.kind == NodeKind::kParameter) {
    proto::ParameterProto& parameter = *part.add_parameters();
    parameter.set_name(std::string(node.key));
    *parameter.mutable_type() = TypeOf(graph, id);
  } else if (node.kind == NodeKind::kConstant) {
    proto::NamedValueProto& constant = *part.add_const_vals();
    ParseMessage(graph.Record(id), constant);
    StripNamedValue(constant);
  } else {
    proto::NodeProto& op = *part.add_node();
    ParseMessage(graph.Record(id), op);
    op.mutable_unknown_fields()->clear();
    if (!keep_stacks) op.clear_source_address();
    for (proto::NamedValueProto& attribute : *op.mutable_attribute()) StripNamedValue(attribute);
  }
}

}  // namespace

GraphBuilder::GraphBuilder(std::string_view name, std::optional<uint32_t> root_id) {
  AppendPart(NamePart(name, root_id), encoded_);
}

void GraphBuilder::AddOperator(const OperatorSpec& spec) {
  proto::GraphProto part;
  proto::NodeProto& node = *part.add_node();
  node.set_name(spec.name);
  node.set_full_name(spec.name);
  node.set_op_type(spec.type);
  if (const size_t slash = spec.name.rfind('/'); slash != std::string::npos) {
    node.set_scope(spec.name.substr(0, slash));
  }
  for (const std::string& name : spec.inputs) node.add_input()->set_name(name);
  for (const std::string& name : spec.control_inputs) {
    proto::InputProto& input = *node.add_input();
    input.set_name(name);
    input.set_type(1);
  }
  if (!spec.outputs.empty()) EncodeOutputs(spec.outputs, *node.mutable_output_type());
  for (const auto& [name, value] : spec.attributes) {
    proto::NamedValueProto& attribute = *node.add_attribute();
    attribute.set_key(name);
    std::visit(LiteralEncoder{*attribute.mutable_value()}, value);
  }
  if (!spec.stack.empty()) node.set_source_address(FormatStack(spec.stack));
  AppendPart(part, encoded_);
}

void GraphBuilder::AddParameter(std::string_view name, const OutputType& type) {
  proto::GraphProto part;
  proto::ParameterProto& parameter = *part.add_parameters();
  parameter.set_name(std::string(name));
  EncodeOutputs({&type, 1}, *parameter.mutable_type());
  AppendPart(part, encoded_);
}

void GraphBuilder::AddConstant(std::string_view name, const std::optional<Literal>& value) {
  proto::GraphProto part;
  proto::NamedValueProto& constant = *part.add_const_vals();
  constant.set_key(std::string(name));
  if (value) std::visit(LiteralEncoder{*constant.mutable_value()}, *value);
  AppendPart(part, encoded_);
}

void GraphBuilder::AddResult(std::string_view name) {
  proto::GraphProto part;
  part.add_outputs()->set_name(std::string(name));
  AppendPart(part, encoded_);
}

Result<GraphPtr> GraphBuilder::Build() && { return Graph::Parse(std::move(encoded_)); }

Bytes EncodeWithoutTensorData(const Graph& graph, bool keep_stacks) {
  Bytes encoded;
  for (NodeId id = 0; id < graph.nodes().size(); ++id) {
    proto::GraphProto part;
    AddStrippedNode(graph, id, keep_stacks, part);
    AppendPart(part, encoded);
  }
  proto::GraphProto last = NamePart(graph.name(), graph.root_id());
  for (const NodeId id : graph.results()) {
    last.add_outputs()->set_name(std::string(graph.nodes()[id].key));
  }
  AppendPart(last, encoded);
  return encoded;
}

}  // namespace dumplens::graph
