#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "core/diagnose/origins.h"

namespace dumplens::diagnose {

// Walks runs in execution order and gives each non-finite tensor an origin: that of a bad input
// where there is one, and otherwise a new one. Whether an origin did harm is left to OriginJudge.
class OriginTracer {
 public:
  OriginTracer(const Survey& survey, Trace& trace);

  void TraceRun(RunId id);
  // Call after a step is judged, with the first origin of that step.
  void LearnOutcomes(OriginId first_new);

 private:
  // Where an operator's bad values come from.
  struct Source {
    OriginId origin;
    std::optional<TensorId> parent;
  };
  // What an operator's inputs show.
  struct Reading {
    std::optional<Source> fault, mask;
    BadKinds mask_kinds = 0;
    std::vector<Input> unseen;  // Inputs whose values are not in the dump.
    bool is_blind = false;      // Not even the list of inputs is known.
  };

  OriginId Add(Origin::Kind kind, TensorId tensor, DumpNodeId node, bool is_guess = false);
  OriginId AddEarlier(TensorId tensor, bool is_guess);
  void Mark(TensorId tensor, Source source);
  bool IsMask(OriginId origin) const;
  std::optional<Source> SourceAt(std::optional<TensorId> tensor) const;

  void TraceGiven();
  void TraceOperator(DumpNodeId node);
  void TraceState(DumpNodeId node);

  std::vector<TensorId> BadOutputs(DumpNodeId node) const;
  Reading Read(DumpNodeId node);
  void Take(Source source, Reading& reading) const;
  std::optional<Source> SourceOfInput(DumpNodeId node, const Input& input, size_t position);
  Source SourceOfArrival(DumpNodeId node, const Input& input, size_t position);
  Source SourceOfOutput(DumpNodeId node, TensorId output, BadKinds kinds, const Reading& reading);
  Source SourceAfterMask(DumpNodeId node, TensorId output, BadKinds kinds, const Reading& reading);
  std::optional<Source> SourceInUnseenState(DumpNodeId node, TensorId output,
                                            const Reading& reading);
  bool WasReadClean(DumpNodeId parameter, DumpNodeId before) const;
  std::optional<TensorId> FirstBadState(const Shape* shape = nullptr) const;
  OriginId AddComputed(DumpNodeId node, TensorId output, BadKinds made, bool is_guess);

  const Survey& survey_;
  const Dump& dump_;
  Trace& trace_;

  // The run at hand.
  const Run* run_ = nullptr;
  uint32_t rank_ = 0;
  std::optional<TensorId> last_fault_, last_mask_;
  std::unordered_map<graph::NodeId, Source> arrivals_;  // By the undumped producer.

  // By rank, then name: the latest tensor of each parameter that is non-finite now.
  std::map<uint32_t, std::map<std::string_view, TensorId>> bad_state_;
  std::map<uint32_t, TensorId> last_fault_of_rank_;
  std::optional<OriginId> harmful_, earlier_;
  std::set<DumpNodeId> absorbed_before_;
};

}  // namespace dumplens::diagnose
