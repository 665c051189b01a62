#include "core/formats/msprobe/call_record.h"

#include "core/base/text.h"
#include "core/formats/recorded_figures.h"

namespace dumplens::msprobe {
namespace {

void CollectTensors(const JsonValue& json, Io io, uint32_t& slot,
                    std::vector<CallTensor>& tensors) {
  if (json["dtype"].is_string() && json["shape"].is_array()) {
    tensors.push_back({io, slot++, &json});
    return;
  }
  for (const JsonValue& item : json.items) CollectTensors(item, io, slot, tensors);
}

std::optional<Scalar> Figure(const JsonValue& json) {
  if (json.is_numeric()) return json.number;
  const std::optional<double> number = ParseDouble(json.text);
  return number ? std::optional<Scalar>(*number) : std::nullopt;
}

std::optional<Scalar> Extreme(const JsonValue& json, DType dtype) {
  const std::optional<Scalar> figure = Figure(json);
  if (!figure || (!IsFloat(dtype) && !std::holds_alternative<double>(*figure))) return figure;
  return FigureAs(dtype, ToDouble(*figure));
}

}  // namespace

std::vector<CallTensor> TensorsOfCall(const JsonValue& record) {
  std::vector<CallTensor> tensors;
  uint32_t next_input = 0, next_output = 0;
  for (const JsonValue& part : record.items) {
    // The record of a module's gradients has the parameters' names as its keys.
    const bool is_input = part.key == "input_args" || part.key == "input_kwargs" ||
                          part.key == "input" || part.key == "parameters";
    const Io io = is_input ? Io::kInput : Io::kOutput;
    uint32_t& slot = is_input ? next_input : next_output;
    if (!part.is_array()) {
      CollectTensors(part, io, slot, tensors);
      continue;
    }
    for (const JsonValue& argument : part.items) {
      const uint32_t first = slot;
      CollectTensors(argument, io, slot, tensors);
      if (slot == first) ++slot;
    }
  }
  return tensors;
}

TensorFacts RecordedFacts(const JsonValue& tensor) {
  TensorFacts facts;
  facts.dtype = ParseDType(tensor["dtype"].text).value_or(DType::kUnknown);
  const std::optional<Shape> shape = tensor["shape"].AsUnsignedList();
  const Result<uint64_t> count =
      shape ? ElementCount(*shape)
            : Fail(Code::kDamaged, "a tensor's shape is not a list of sizes");
  if (!count) {
    facts.error = count.error();
    return facts;
  }
  facts.shape = *shape;
  RecordedFigures figures;
  figures.extremes_show_non_finite = true;
  figures.min = Extreme(tensor["Min"], facts.dtype);
  figures.max = Extreme(tensor["Max"], facts.dtype);
  if (const auto mean = Figure(tensor["Mean"])) figures.mean = ToDouble(*mean);
  if (const auto norm = Figure(tensor["Norm"])) figures.l2 = ToDouble(*norm);
  facts.summary = SummaryFromFigures(facts.dtype, *count, figures);
  return facts;
}

}  // namespace dumplens::msprobe
