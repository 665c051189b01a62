#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/diagnose/dataflow.h"
#include "core/diagnose/finding.h"
#include "core/diagnose/roles.h"
#include "core/diagnose/thresholds.h"
#include "core/dump/selection.h"

namespace dumplens::diagnose {

// Which of NaN, +inf and -inf a tensor holds, as bits.
using BadKinds = uint8_t;
inline constexpr BadKinds kNaN = 1, kPosInf = 2, kNegInf = 4;
BadKinds KindsOf(double value);
// "NaN", "-Infinity", "NaN and infinities".
std::string_view KindsText(BadKinds kinds);

// What one operator read at one operand in one step.
struct Input {
  const Operand* operand = nullptr;    // Null without a graph.
  std::optional<DumpNodeId> producer;  // By the graph, or else by equal statistics.
  std::optional<TensorId> produced;    // The producer's tensor.
  std::optional<TensorId> value;       // Its own `input` file, or else `produced`.
  std::optional<double> literal;       // A single number in the graph.
  bool is_written = false;             // Changed in place, so its `input` file is not used.
};

struct Check {
  enum class Status : uint8_t { kRan, kPartial, kSkipped };
  std::string name;
  Status status = Status::kRan;
  std::string detail;
};
std::string_view Name(Check::Status status);

// What the rules add to.
struct Results {
  std::vector<Finding> findings;
  std::vector<Check> checks;
};

// What to scan first: the selected runs with their constants, and the weights that they began with.
std::vector<TensorId> TensorsToSurvey(const Dump& dump, const Selection& selection);

// A scanned dump as every rule sees it: the selected runs, the edges, the roles and the thresholds.
// It reads no tensor.
class Survey {
 public:
  Survey(const Dump& dump, const Selection& selection, const Thresholds& thresholds);
  Survey(const Survey&) = delete;
  Survey& operator=(const Survey&) = delete;

  const Dump& dump() const { return *dump_; }
  const Dataflow& flow() const { return flow_; }
  const Roles& roles() const { return roles_; }
  const Thresholds& thresholds() const { return thresholds_; }

  // Selected, in execution order, without the constants.
  const std::vector<RunId>& runs() const { return runs_; }
  const std::vector<ProgramId>& programs() const { return programs_; }
  // The selected steps of a program that come before `end`.
  std::vector<int64_t> StepsOf(ProgramId program, int64_t end = INT64_MAX) const;

  const DumpNode& node(DumpNodeId id) const { return dump_->nodes()[id]; }
  DumpNodeId NodeOf(TensorId id) const { return dump_->tensors()[id].node; }
  const ProgramRoles& RolesAround(DumpNodeId id) const { return roles_.of(node(id).program); }
  std::string_view ShortName(DumpNodeId id) const;
  BadKinds Kinds(TensorId id) const;

  std::optional<TensorId> Output(DumpNodeId id, int64_t step) const;
  // Of its first output; none if that is missing or has no finite element.
  std::optional<double> Magnitude(DumpNodeId id, int64_t step) const;
  std::optional<double> Magnitude(std::optional<TensorId> id) const;
  // The only element of a tensor.
  std::optional<double> ScalarValue(std::optional<TensorId> id) const;

  // Empty if there is neither a graph nor an `input` file.
  std::vector<Input> InputsOf(DumpNodeId id, int64_t step) const;

  // The nodes that data flows to from these, by their position in the program.
  std::vector<bool> Downstream(ProgramId program, std::vector<DumpNodeId> from) const;

  // The latest earlier output, parameter or constant of its run with the same statistics.
  std::optional<TensorId> FindTwin(TensorId id) const;

 private:
  using Twins = std::unordered_map<uint64_t, std::vector<TensorId>>;  // By hash of statistics.
  const Twins& TwinsOf(RunId run) const;

  const Dump* dump_;
  Dataflow flow_;
  Roles roles_;
  Thresholds thresholds_;
  std::optional<int64_t> only_step_;
  std::vector<RunId> runs_;
  std::vector<ProgramId> programs_;

  mutable std::unordered_map<RunId, Twins> twins_;  // Made when first wanted.
};

}  // namespace dumplens::diagnose
