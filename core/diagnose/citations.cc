#include "core/diagnose/citations.h"

#include "core/base/text.h"

namespace dumplens::diagnose {
namespace {

std::optional<TensorId> TensorAtPlace(const Dump& dump, const Place& place) {
  if (!place.node) return std::nullopt;
  for (ProgramId id = 0; id < dump.programs().size(); ++id) {
    const Program& program = dump.programs()[id];
    if (program.rank != place.rank || program.graph_id != place.graph_id ||
        program.net != place.net) {
      continue;
    }
    const std::optional<DumpNodeId> node = dump.FindNode(id, *place.node);
    if (!node) break;
    return dump.FindTensor(*node, place.step.value_or(kConstantStep), place.io, place.slot);
  }
  return std::nullopt;
}

}  // namespace

std::vector<TensorId> CitedTensors(const Dump& dump, std::span<const Finding> findings) {
  std::vector<TensorId> cited;
  const auto cite = [&](const Place& place) {
    if (const std::optional<TensorId> id = TensorAtPlace(dump, place)) cited.push_back(*id);
  };
  const auto cite_arithmetic = [&](const ElementStep& step) {
    cite(step.output.place);
    for (const ElementValue& input : step.inputs) cite(input.place);
  };
  for (const Finding& finding : findings) {
    const Evidence& evidence = finding.evidence;
    cite(finding.place);
    if (evidence.element) cite_arithmetic(*evidence.element);
    for (const ElementStep& step : evidence.upstream) cite_arithmetic(step);
    for (const PlaceNote& link : evidence.chain) cite(link.place);
    for (const PlaceNote& other : evidence.ruled_out) cite(other.place);
  }
  return cited;
}

std::string UnverifiedText(uint64_t count) {
  return fmt::format("The CRC of {} was not checked, as that would take a long download.",
                     Counted(count, "cited tensor"));
}

}  // namespace dumplens::diagnose
