#pragma once

#include <map>
#include <span>

#include "core/diagnose/origins.h"

namespace dumplens::diagnose {

// Once a step is traced on all ranks, folds its origins into their causes and decides for the
// rest whether they did harm.
class OriginJudge {
 public:
  OriginJudge(const Survey& survey, Trace& trace) : survey_(survey), trace_(trace) {}

  void JudgeStep(std::span<const RunId> runs, OriginId first_new);

 private:
  void MarkEscapes(const Run& run);
  bool Escapes(TensorId tensor) const;
  bool IsAbsorbedBy(DumpNodeId consumer, TensorId tensor) const;

  void FindSender(OriginId id, std::span<const RunId> runs);
  std::optional<DumpNodeId> SameCollective(DumpNodeId node, ProgramId other) const;

  bool IsResultOf(const Origin& origin, OriginId earlier);
  bool MeetsSameValue(const Origin& origin, const Origin& earlier) const;
  bool IsDownstream(const Origin& origin, OriginId earlier);

  Origin::Outcome OutcomeOf(const Origin& origin) const;
  bool WasUpdateSkipped(const Origin& origin) const;

  const Survey& survey_;
  Trace& trace_;
  std::vector<OriginId> harmful_;  // The roots of earlier steps.
  // For the step at hand: what lies downstream of an origin's tensors in a program.
  std::map<std::pair<OriginId, ProgramId>, std::vector<bool>> downstream_;
};

}  // namespace dumplens::diagnose
