#include "core/formats/host_order.h"

#include <algorithm>

#include "core/tensor/device_layout.h"

namespace dumplens {
namespace {

std::optional<Shape> StaticShapeOf(const graph::Graph& graph, graph::NodeId node, size_t slot) {
  const std::vector<graph::OutputType> outputs = graph.Outputs(node);
  if (slot >= outputs.size() || !outputs[slot].shape) return std::nullopt;
  const std::vector<int64_t>& extents = *outputs[slot].shape;
  if (std::any_of(extents.begin(), extents.end(), [](int64_t e) { return e < 0; })) {
    return std::nullopt;
  }
  return Shape(extents.begin(), extents.end());
}

std::optional<Shape> OutputShapeInGraph(const graph::Graph& graph, graph::NodeId node,
                                        uint32_t slot) {
  if (std::optional<Shape> shape = StaticShapeOf(graph, node, slot)) return shape;
  // The parts of a tuple have no shapes, but the nodes that pick them do.
  for (const graph::Edge& consumer : graph.Consumers(node)) {
    const std::string_view type = graph.nodes()[consumer.node].type;
    const std::span<const graph::Edge> operands = graph.Inputs(consumer.node);
    if ((type != "TupleGetItem" && type != "tuple_getitem") || operands.size() < 2) continue;
    const std::optional<graph::Value> index = graph.ConstantValue(operands[1].node);
    if (index && index->numbers.size() == 1 && index->numbers[0] == slot) {
      return StaticShapeOf(graph, consumer.node, 0);
    }
  }
  return std::nullopt;
}

std::optional<Shape> ShapeInGraph(const DumpNode& node, const TensorRecord& tensor) {
  if (node.graph == nullptr) return std::nullopt;
  if (tensor.io == Io::kOutput)
    return OutputShapeInGraph(*node.graph, node.graph_node, tensor.slot);
  const std::span<const graph::Edge> operands = node.graph->Inputs(node.graph_node);
  if (tensor.slot >= operands.size()) return std::nullopt;
  return StaticShapeOf(*node.graph, operands[tensor.slot].node, 0);
}

// A weight's groups are an attribute of the convolution that it belongs to.
uint64_t GroupsInGraph(const DumpNode& node) {
  if (node.graph == nullptr) return 1;
  std::vector<graph::NodeId> nearby = {node.graph_node};
  for (size_t i = 0; i < nearby.size() && i < 8; ++i) {
    for (const graph::Attribute& attribute : node.graph->Attributes(nearby[i])) {
      const std::vector<double>& numbers = attribute.value.numbers;
      const bool names_groups = attribute.name == "fracz_group" || attribute.name == "groups" ||
                                attribute.name == "group";
      if (names_groups && numbers.size() == 1 && numbers[0] >= 1 && numbers[0] < 0x1p32) {
        return static_cast<uint64_t>(numbers[0]);
      }
    }
    const std::string_view type = node.graph->nodes()[nearby[i]].type;
    if (type != "Parameter" && type != "Load") continue;
    for (const graph::Edge& edge : node.graph->Consumers(nearby[i])) nearby.push_back(edge.node);
  }
  return 1;
}

bool OnlyPermutes(DeviceFormat format) {
  return format == DeviceFormat::kNhwc || format == DeviceFormat::kHwcn;
}

// Finds the mapping that explains a file's shape and size.
class MappingSearch {
 public:
  MappingSearch(DeviceFormat format, const TensorLayout& stored, uint64_t stored_count,
                uint64_t groups)
      : format_(format), stored_(stored), stored_count_(stored_count), groups_(groups) {}

  std::optional<DeviceMapping> WithFileShapeAsDeviceShape(const Shape& host) const {
    if (stored_.shape.empty()) return std::nullopt;
    const uint64_t block = OnlyPermutes(format_) ? 1 : stored_.shape.back();
    return First(host, block, [&](const auto& m) { return m.device_shape == stored_.shape; });
  }

  std::optional<DeviceMapping> BySize(const Shape& host) const {
    if (OnlyPermutes(format_)) return std::nullopt;
    return First(host, UsualBlockLength(format_, stored_.dtype),
                 [&](const auto& m) { return m.stored_count == stored_count_; });
  }

  // Asynchronous dumps may have the host shape in the header, and device bytes in the body.
  bool FileShapeIsHostShape() const {
    const Shape& shape = stored_.shape;
    if (ElementCount(shape).value_or(0) < stored_count_) return true;
    const bool is_fractal = format_ == DeviceFormat::kFractalZ ||
                            format_ == DeviceFormat::kFractalZ3d ||
                            format_ == DeviceFormat::kFractalNz;
    if (shape.size() < (is_fractal ? 4U : 5U)) return true;
    return is_fractal ? shape[shape.size() - 2] != 16 || shape.back() % 4 != 0
                      : shape.back() % 4 != 0;
  }

 private:
  template <class Fits>
  std::optional<DeviceMapping> First(const Shape& host, uint64_t block, Fits fits) const {
    for (const uint64_t groups : {groups_, uint64_t{1}}) {
      for (DeviceMapping& mapping : DeviceMappings(format_, host, block, groups)) {
        if (fits(mapping)) return std::move(mapping);
      }
    }
    return std::nullopt;
  }

  DeviceFormat format_;
  const TensorLayout& stored_;
  uint64_t stored_count_, groups_;
};

}  // namespace

Result<TensorReader> OpenInHostOrder(SourcePtr source, TensorLayout layout, const DeviceForm& form,
                                     const Dump& dump, const TensorRecord& tensor) {
  const DeviceFormat format = ParseDeviceFormat(form.format);
  if (format == DeviceFormat::kHost || !IsNumeric(layout.dtype) || !layout.strides.empty()) {
    return TensorReader::Make(std::move(source), std::move(layout));
  }
  const DumpNode& node = dump.nodes()[tensor.node];
  const uint64_t stored_count =
      (source->size_bytes() - layout.offset_bytes) / ElementBytes(layout.dtype);
  const MappingSearch search(format, layout, stored_count,
                             form.groups > 0 ? form.groups : GroupsInGraph(node));

  std::optional<Shape> host = form.host_shape ? form.host_shape : ShapeInGraph(node, tensor);
  std::optional<DeviceMapping> mapping;
  if (host) mapping = search.WithFileShapeAsDeviceShape(*host);
  // A network built in NHWC has that order on the host too.
  if (!mapping && OnlyPermutes(format) && host == layout.shape) {
    return TensorReader::Make(std::move(source), std::move(layout));
  }
  if (host && !mapping) mapping = search.BySize(*host);
  if (!mapping && search.FileShapeIsHostShape()) {
    host = layout.shape;
    mapping = search.BySize(*host);
  }

  if (mapping) {
    layout.shape = *host;
    layout.stored_count = mapping->stored_count;
    layout.device_position = std::move(mapping->position);
  } else if (!form.host_shape && ElementCount(layout.shape).value_or(UINT64_MAX) < stored_count) {
    return Fail(Code::kUnsupported,
                "holds {} elements in the device format {}, which shape {} does "
                "not explain",
                stored_count, form.format, ToString(layout.shape));
  } else {
    layout.note = fmt::format("Shown in the device format {}, with any padding: {}.", form.format,
                              format == DeviceFormat::kOther ? "that format is not converted"
                                                             : "no host shape that fits is known");
  }
  return TensorReader::Make(std::move(source), std::move(layout));
}

}  // namespace dumplens
