#include "core/diagnose/heat_map.h"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>
#include <utility>

#include "core/base/text.h"
#include "core/diagnose/trends.h"

namespace dumplens::diagnose {
namespace {

using Measure = HeatMapOptions::Measure;

std::vector<DumpNodeId> MappedNodes(const Survey& survey, ProgramId id,
                                    const HeatMapOptions& options) {
  if (options.measure == Measure::kUpdateRatio ||
      options.tensors == HeatMapOptions::Tensors::kWeights) {
    return survey.roles().of(id).weights;
  }
  const Phase phase =
      options.tensors == HeatMapOptions::Tensors::kForward ? Phase::kForward : Phase::kBackward;
  const Program& program = survey.dump().programs()[id];
  std::vector<DumpNodeId> nodes;
  for (DumpNodeId node = program.first_node; node < program.end_node; ++node) {
    const TensorFacts* facts = survey.roles().OutputFacts(node);
    if (survey.node(node).kind == graph::NodeKind::kOperator &&
        survey.roles().PhaseOf(node) == phase && facts != nullptr && IsFloat(facts->dtype)) {
      nodes.push_back(node);
    }
  }
  return nodes;
}

// An operator's scope, without the `gradMatMul` that the backward pass adds.
std::string_view LayerOf(std::string_view name) {
  const size_t slash = name.rfind('/');
  if (slash == std::string_view::npos) return name;
  const std::string_view scope = name.substr(0, slash);
  const bool is_gradient =
      scope.starts_with("Gradients/") && LastSegment(scope).starts_with("grad");
  return is_gradient ? scope.substr(0, scope.rfind('/')) : scope;
}

std::optional<double> MeasureOf(const Survey& survey, TensorId tensor, Measure measure) {
  const Summary& summary = *survey.dump().summary(tensor);
  switch (measure) {
    case Measure::kMaxMagnitude:
      return summary.MaxMagnitude();
    case Measure::kL2:
      return summary.l2;
    case Measure::kZeroShare:
      if (!summary.zero || summary.count == 0) return std::nullopt;
      return static_cast<double>(*summary.zero) / static_cast<double>(summary.count);
    case Measure::kUpdateRatio:
      break;
  }
  const auto update = UpdateOf(survey.dump(), tensor);
  return update && update->is_exact ? update->ratio : std::nullopt;
}

// Gives each node's row. A scope that is entered again, like a shared ReLU, starts a new layer,
// and programs with the same layers share rows.
std::unordered_map<DumpNodeId, size_t> LayOutRows(const Survey& survey,
                                                  const HeatMapOptions& options, HeatMap& map) {
  std::map<std::pair<std::string_view, size_t>, size_t> numbers;
  std::vector<std::string_view> layers;
  std::unordered_map<DumpNodeId, size_t> rows;
  for (const ProgramId program : survey.programs()) {
    std::unordered_map<std::string_view, size_t> visits;
    std::string_view current;
    for (const DumpNodeId node : MappedNodes(survey, program, options)) {
      const std::string_view layer = LayerOf(survey.node(node).name);
      if (std::exchange(current, layer) != layer) ++visits[layer];
      const auto [entry, is_new] = numbers.try_emplace({layer, visits[layer]}, layers.size());
      if (is_new) layers.push_back(layer);
      rows[node] = entry->second;
    }
  }
  const size_t merged =
      std::max<size_t>(1, (layers.size() + options.max_rows - 1) / options.max_rows);
  for (size_t first = 0; first < layers.size(); first += merged) {
    const size_t others = std::min(merged, layers.size() - first) - 1;
    map.rows.push_back(
        fmt::format("{}{}", layers[first], others > 0 ? fmt::format(" +{}", others) : ""));
  }
  for (auto& [node, row] : rows) row /= merged;
  return rows;
}

// Gives the column of each rank and step. Every rank keeps at least one.
std::map<std::pair<uint32_t, int64_t>, size_t> LayOutColumns(const Survey& survey, size_t limit,
                                                             HeatMap& map) {
  std::map<uint32_t, std::set<int64_t>> steps;
  for (const RunId id : survey.runs()) {
    const Run& run = survey.dump().runs()[id];
    steps[survey.dump().programs()[run.program].rank].insert(run.step);
  }
  std::map<std::pair<uint32_t, int64_t>, size_t> columns;
  for (const auto& [rank, own] : steps) {
    const size_t share = std::max<size_t>(1, limit / steps.size());
    const size_t merged = (own.size() + share - 1) / share;
    size_t position = 0;
    for (const int64_t step : own) {
      if (position++ % merged == 0) map.columns.push_back({rank, step, step});
      map.columns.back().last_step = step;
      columns[{rank, step}] = map.columns.size() - 1;
    }
  }
  return columns;
}

}  // namespace

HeatMap MakeHeatMap(const Survey& survey, const HeatMapOptions& options) {
  const Dump& dump = survey.dump();
  HeatMap map;
  const auto rows = LayOutRows(survey, options, map);
  const auto columns = LayOutColumns(survey, options.max_columns, map);
  map.cells.resize(map.rows.size() * map.columns.size());
  for (const RunId id : survey.runs()) {
    const Run& run = dump.runs()[id];
    const size_t column = columns.at({dump.programs()[run.program].rank, run.step});
    for (TensorId tensor = run.first_tensor; tensor < run.end_tensor; ++tensor) {
      const auto row = rows.find(survey.NodeOf(tensor));
      if (row == rows.end() || dump.tensors()[tensor].io == Io::kInput ||
          dump.summary(tensor) == nullptr)
        continue;
      auto& cell = map.cells[row->second * map.columns.size() + column];
      if (!cell) cell = {std::nullopt, false, tensor};
      const auto value = MeasureOf(survey, tensor, options.measure);
      const bool is_bad = survey.Kinds(tensor) != 0;
      if (!cell->non_finite && (is_bad || value > cell->value)) cell->tensor = tensor;
      cell->value = std::max(cell->value, value);
      cell->non_finite |= is_bad;
    }
  }
  return map;
}

}  // namespace dumplens::diagnose
