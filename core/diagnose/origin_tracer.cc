#include "core/diagnose/origin_tracer.h"

#include <algorithm>

namespace dumplens::diagnose {
namespace {

// An operator that overflows leaves infinities among finite values of nearly that size.
bool LooksLikeOverflow(const Survey& survey, TensorId output) {
  constexpr double kShareOfLimit = 0.25;
  return (survey.Kinds(output) & kNaN) == 0 &&
         survey.Magnitude(output).value_or(0) >
             kShareOfLimit * Largest(survey.dump().facts(output)->dtype);
}

// For an operand whose producer left no tensor.
bool IsUndumpedState(const DumpNode& reader, const Input& input) {
  if (input.operand == nullptr || input.producer) return false;
  const graph::Node& producer = reader.graph->nodes()[input.operand->producer];
  return producer.kind == graph::NodeKind::kParameter &&
         (input.is_written || reader.graph->nodes()[input.operand->direct].type == "Load" ||
          producer.name.find('.') != std::string_view::npos);
}

}  // namespace

OriginTracer::OriginTracer(const Survey& survey, Trace& trace)
    : survey_(survey), dump_(survey.dump()), trace_(trace) {}

OriginId OriginTracer::Add(Origin::Kind kind, TensorId tensor, DumpNodeId node, bool is_guess) {
  Origin origin;
  origin.kind = kind;
  origin.tensor = tensor;
  origin.node = node;
  origin.step = run_->step;
  origin.made = survey_.Kinds(tensor);
  origin.is_guess = is_guess;
  trace_.origins().push_back(origin);
  return static_cast<OriginId>(trace_.origins().size() - 1);
}

// Weights that turn out bad after a fault are its result, even if no edge shows the way.
OriginId OriginTracer::AddEarlier(TensorId tensor, bool is_guess) {
  if (harmful_) return *harmful_;
  if (!earlier_) earlier_ = Add(Origin::Kind::kEarlier, tensor, survey_.NodeOf(tensor), is_guess);
  return *earlier_;
}

OriginId OriginTracer::AddComputed(DumpNodeId node, TensorId output, BadKinds made, bool is_guess) {
  const OriginId id = Add(Origin::Kind::kComputed, output, node, is_guess);
  trace_.origins()[id].made = made;
  trace_.origins()[id].cause = &ExplainFromStatistics(survey_, node, output, made,
                                                      last_mask_ ? survey_.Kinds(*last_mask_) : 0);
  return id;
}

bool OriginTracer::IsMask(OriginId origin) const {
  return trace_.origins()[origin].kind == Origin::Kind::kMask;
}

std::optional<OriginTracer::Source> OriginTracer::SourceAt(std::optional<TensorId> tensor) const {
  const auto origin = trace_.OriginOf(tensor);
  return origin ? std::optional(Source{*origin, tensor}) : std::nullopt;
}

void OriginTracer::Mark(TensorId tensor, Source source) {
  trace_.Mark(tensor, source.origin, source.parent);
  if (IsMask(source.origin)) {
    last_mask_ = tensor;
    return;
  }
  last_fault_ = last_fault_of_rank_[rank_] = tensor;
  if (dump_.tensors()[tensor].io == Io::kInput) return;
  const DumpNodeId node = survey_.NodeOf(tensor);
  Origin& origin = trace_.origins()[trace_.RootOf(source.origin)];
  if (!origin.first_nan && (survey_.Kinds(tensor) & kNaN) != 0) origin.first_nan = tensor;
  if (!origin.loss && node == survey_.RolesAround(node).loss) origin.loss = tensor;
  // An optimizer's output stands for its weight until the weight itself is seen.
  const bool is_state = survey_.flow().IsState(node);
  const bool has_state = origin.weight && survey_.flow().IsState(survey_.NodeOf(*origin.weight));
  if (is_state ? !has_state : !origin.weight && survey_.flow().traits(node).is_optimizer) {
    origin.weight = tensor;
  }
}

void OriginTracer::TraceRun(RunId id) {
  run_ = &dump_.runs()[id];
  rank_ = dump_.programs()[run_->program].rank;
  last_fault_ = last_mask_ = std::nullopt;
  arrivals_.clear();
  std::vector<DumpNodeId> suspects;
  for (TensorId tensor = run_->first_tensor; tensor < run_->end_tensor; ++tensor) {
    if (survey_.Kinds(tensor) == 0 && !dump_.tensors()[tensor].overflowed) continue;
    const DumpNodeId node = survey_.NodeOf(tensor);
    if (survey_.node(node).kind == graph::NodeKind::kOperator) suspects.push_back(node);
    if (dump_.tensors()[tensor].io == Io::kOutput) continue;
    // With inputs only, a producer's output shows in its consumer's file.
    for (const Operand& operand : survey_.flow().Operands(node)) {
      if (operand.node && operand.input_slot == dump_.tensors()[tensor].slot &&
          survey_.node(*operand.node).kind == graph::NodeKind::kOperator) {
        suspects.push_back(*operand.node);
      }
    }
  }
  std::sort(suspects.begin(), suspects.end());
  suspects.erase(std::unique(suspects.begin(), suspects.end()), suspects.end());

  TraceGiven();
  for (const DumpNodeId node : suspects) TraceOperator(node);
  for (const DumpNodeId node : survey_.roles().of(run_->program).state) TraceState(node);
}

void OriginTracer::LearnOutcomes(OriginId first_new) {
  for (OriginId id = first_new; id < trace_.origins().size(); ++id) {
    const Origin& origin = trace_.origins()[id];
    const Origin::Outcome outcome = trace_.origins()[trace_.RootOf(id)].outcome;
    if (outcome == Origin::Outcome::kAbsorbed) absorbed_before_.insert(origin.node);
    if (outcome == Origin::Outcome::kHarmful && !harmful_) harmful_ = trace_.RootOf(id);
  }
}

// Constants, fixed masks and the batch: what the step has before any operator runs.
void OriginTracer::TraceGiven() {
  const auto mark_as_mask = [&](TensorId tensor) {
    const auto known = SourceAt(tensor);
    Mark(tensor, {known ? known->origin : Add(Origin::Kind::kMask, tensor, survey_.NodeOf(tensor)),
                  std::nullopt});
  };
  if (const auto constants = dump_.programs()[run_->program].constants) {
    const Run& given = dump_.runs()[*constants];
    for (TensorId tensor = given.first_tensor; tensor < given.end_tensor; ++tensor) {
      if (survey_.Kinds(tensor) != 0) mark_as_mask(tensor);
    }
  }
  const ProgramRoles& roles = survey_.roles().of(run_->program);
  for (const DumpNodeId node : roles.state) {
    const auto tensor = survey_.Output(node, run_->step);
    if (!tensor || survey_.Kinds(*tensor) == 0 || (survey_.Kinds(*tensor) & kNaN) != 0) continue;
    const std::string_view name = survey_.node(node).name;
    const auto before = dump_.Previous(*tensor);
    if (!survey_.flow().IsWritten(node) && !IsLayerWeightName(name) &&
        !IsOptimizerStateName(name) &&
        (!before || survey_.Kinds(*before) == survey_.Kinds(*tensor))) {
      mark_as_mask(*tensor);
      bad_state_[rank_][name] = *tensor;
    }
  }
  // Where a step runs several graphs, one's input is another's output.
  const auto upstream = last_fault_of_rank_.find(rank_);
  const bool is_handed_on = upstream != last_fault_of_rank_.end() &&
                            dump_.RunOf(upstream->second).program != run_->program;
  const auto handed_on = is_handed_on ? SourceAt(upstream->second) : std::nullopt;
  for (const DumpNodeId node : roles.batch) {
    const auto tensor = survey_.Output(node, run_->step);
    if (!tensor || survey_.Kinds(*tensor) == 0) continue;
    if (survey_.Kinds(*tensor) == kNegInf) {
      mark_as_mask(*tensor);
    } else {
      Mark(*tensor, handed_on ? *handed_on : Source{Add(Origin::Kind::kBatch, *tensor, node), {}});
    }
  }
}

std::vector<TensorId> OriginTracer::BadOutputs(DumpNodeId node) const {
  std::vector<TensorId> bad;
  const auto [first, end] = dump_.TensorsOf(node, run_->step);
  for (TensorId tensor = first; tensor < end; ++tensor) {
    if (dump_.tensors()[tensor].io == Io::kOutput && survey_.Kinds(tensor) != 0) {
      bad.push_back(tensor);
    }
  }
  if (first != end && dump_.tensors()[end - 1].io == Io::kOutput) return bad;
  for (const DumpNodeId consumer : survey_.flow().Consumers(node)) {
    for (const Operand& operand : survey_.flow().Operands(consumer)) {
      if (operand.node != node || !operand.input_slot) continue;
      const auto copy = dump_.FindTensor(consumer, run_->step, Io::kInput, *operand.input_slot);
      if (copy && survey_.Kinds(*copy) != 0) bad.push_back(*copy);
    }
  }
  return bad;
}

void OriginTracer::TraceOperator(DumpNodeId node) {
  const Traits& traits = survey_.flow().traits(node);
  const std::vector<TensorId> outputs = BadOutputs(node);
  if (traits.is_uninitialised && !outputs.empty()) {
    const OriginId origin = Add(Origin::Kind::kMask, outputs.front(), node);
    for (const TensorId output : outputs) Mark(output, {origin, std::nullopt});
    return;
  }
  const Reading reading = Read(node);
  if (outputs.empty()) {
    const auto [first, end] = dump_.TensorsOf(node, run_->step);
    if (first != end && dump_.tensors()[end - 1].overflowed && !reading.fault) {
      const TensorId shown = survey_.Output(node, run_->step).value_or(first);
      trace_.origins()[Add(Origin::Kind::kRecorded, shown, node)].escapes = true;
    }
    return;
  }
  BadKinds kinds = 0;
  for (const TensorId output : outputs) kinds |= survey_.Kinds(output);
  const Source source = SourceOfOutput(node, outputs.front(), kinds, reading);
  for (const TensorId output : outputs) Mark(output, source);
  // What remains are the operands that it changed in place.
  const auto [first, end] = dump_.TensorsOf(node, run_->step);
  for (TensorId tensor = first; tensor < end; ++tensor) {
    if (survey_.Kinds(tensor) != 0) trace_.Mark(tensor, source.origin, source.parent);
  }
}

void OriginTracer::Take(Source source, Reading& reading) const {
  if (IsMask(source.origin)) {
    reading.mask = source;
    reading.mask_kinds |=
        survey_.Kinds(source.parent.value_or(trace_.origins()[source.origin].tensor));
    return;
  }
  // The earliest, but one that earlier steps absorbed only if there is no other.
  const auto order = [&](const Source& other) {
    return std::pair(absorbed_before_.contains(trace_.origins()[other.origin].node), other.origin);
  };
  if (!reading.fault || order(source) < order(*reading.fault)) reading.fault = source;
}

OriginTracer::Reading OriginTracer::Read(DumpNodeId node) {
  Reading reading;
  const std::vector<Input> inputs = survey_.InputsOf(node, run_->step);
  for (size_t position = 0; position < inputs.size(); ++position) {
    const Input& input = inputs[position];
    if (const auto source = SourceOfInput(node, input, position)) {
      Take(*source, reading);
      if (input.value) Mark(*input.value, *source);
    } else if (!input.value && (input.operand == nullptr || input.operand->input_slot)) {
      reading.unseen.push_back(input);
    }
  }
  // Across kernels that were not dumped, the nearest ones that were stand in.
  const auto is_hidden = [](const Input& input) { return !input.producer; };
  if (std::any_of(reading.unseen.begin(), reading.unseen.end(), is_hidden)) {
    for (const DumpNodeId source : survey_.flow().Sources(node)) {
      if (const auto found = SourceAt(survey_.Output(source, run_->step))) Take(*found, reading);
    }
  }
  reading.is_blind = inputs.empty() && !survey_.flow().HasEdges(node);
  if (reading.is_blind) {
    for (const auto& [name, tensor] : bad_state_[rank_]) {
      Take(*SourceAt(tensor), reading);
      if (reading.fault) break;
    }
    if (const auto fault = SourceAt(last_fault_)) reading.fault = fault;
    if (const auto mask = SourceAt(last_mask_)) Take(*mask, reading);
  }
  return reading;
}

std::optional<OriginTracer::Source> OriginTracer::SourceOfInput(DumpNodeId node, const Input& input,
                                                                size_t position) {
  if (input.value && survey_.Kinds(*input.value) == 0) return std::nullopt;
  if (const auto source = SourceAt(input.produced)) return source;
  if (const auto source = SourceAt(input.value)) return source;
  if (input.producer && survey_.flow().IsState(*input.producer)) {
    const auto& state = bad_state_[rank_];
    const auto found = state.find(survey_.node(*input.producer).name);
    if (found != state.end()) return SourceAt(found->second);
    if (!input.value) return std::nullopt;
    const auto writer = survey_.flow().WriterOf(*input.producer);
    if (const auto written =
            writer ? SourceAt(survey_.Output(*writer, run_->step)) : std::nullopt) {
      return written;
    }
    const TensorId shown = survey_.Output(*input.producer, run_->step).value_or(*input.value);
    return Source{AddEarlier(shown, false), std::nullopt};
  }
  if (!input.value) return std::nullopt;
  if (input.operand == nullptr) return SourceOfArrival(node, input, position);
  auto known = arrivals_.find(input.operand->producer);
  if (known == arrivals_.end()) {
    known =
        arrivals_.emplace(input.operand->producer, SourceOfArrival(node, input, position)).first;
  }
  return Source{trace_.RootOf(known->second.origin), known->second.parent};
}

// A bad input whose producer is not in the dump.
OriginTracer::Source OriginTracer::SourceOfArrival(DumpNodeId node, const Input& input,
                                                   size_t position) {
  const TensorId tensor = *input.value;
  const Traits& traits = survey_.flow().traits(node);
  const auto add = [&](Origin::Kind kind) { return Source{Add(kind, tensor, node), std::nullopt}; };
  const bool may_be_mask =
      (survey_.Kinds(tensor) == kNegInf && (traits.carries_mask || traits.is_softmax)) ||
      ((survey_.Kinds(tensor) & kNaN) == 0 && traits.fills);
  if (input.operand != nullptr) {
    const graph::Node& producer = survey_.node(node).graph->nodes()[input.operand->producer];
    if (producer.kind == graph::NodeKind::kConstant) return add(Origin::Kind::kMask);
    if (producer.kind == graph::NodeKind::kParameter) {
      if (may_be_mask && !IsLayerWeightName(producer.name)) return add(Origin::Kind::kMask);
      if (!IsUndumpedState(survey_.node(node), input)) return add(Origin::Kind::kBatch);
      return {AddEarlier(tensor, false), std::nullopt};
    }
  }
  if (const auto fault = SourceAt(last_fault_)) return *fault;
  if (may_be_mask && !harmful_) return add(Origin::Kind::kMask);
  const bool is_forward = survey_.roles().IsForward(node);
  if (input.operand == nullptr && is_forward) {
    const auto same_shape = FirstBadState(&dump_.facts(tensor)->shape);
    if (same_shape || (traits.is_layer && position > 0)) {
      return {AddEarlier(same_shape.value_or(tensor), true), std::nullopt};
    }
  }
  if (harmful_) return {*harmful_, std::nullopt};
  const DumpNodeId first_operator = survey_.NodeOf(run_->first_tensor);
  return add(node == first_operator && input.operand == nullptr ? Origin::Kind::kBatch
                                                                : Origin::Kind::kUndumped);
}

OriginTracer::Source OriginTracer::SourceOfOutput(DumpNodeId node, TensorId output, BadKinds kinds,
                                                  const Reading& reading) {
  const Traits& traits = survey_.flow().traits(node);
  const bool has_nan = (kinds & kNaN) != 0;
  if (reading.fault) {
    // An infinity that was computed but is absorbed step after step serves as a mask.
    const Origin& origin = trace_.origins()[reading.fault->origin];
    const bool serves_as_mask = traits.is_softmax && has_nan && origin.made == kNegInf &&
                                !origin.first_nan && absorbed_before_.contains(origin.node);
    if (!serves_as_mask) return *reading.fault;
    return {AddComputed(node, output, kNaN, false), std::nullopt};
  }
  if (traits.is_collective) return {Add(Origin::Kind::kReceived, output, node), std::nullopt};
  if (traits.is_data_source) {
    return {Add(kinds == kNegInf ? Origin::Kind::kMask : Origin::Kind::kBatch, output, node), {}};
  }
  if (!survey_.flow().HasEdges(node)) {
    // A module returns the very tensor that a call inside it made.
    if (const auto enclosed = SourceAt(survey_.FindTwin(output))) return *enclosed;
  }
  const bool is_passed_on = reading.mask && traits.carries_mask && !has_nan;
  if (!is_passed_on) {
    if (const auto state = SourceInUnseenState(node, output, reading)) return *state;
  }
  if (reading.mask) return SourceAfterMask(node, output, kinds, reading);
  if (traits.fills && !has_nan) return {Add(Origin::Kind::kMask, output, node), std::nullopt};
  const bool is_guess = reading.is_blind || !reading.unseen.empty();
  return {AddComputed(node, output, kinds, is_guess), std::nullopt};
}

OriginTracer::Source OriginTracer::SourceAfterMask(DumpNodeId node, TensorId output, BadKinds kinds,
                                                   const Reading& reading) {
  const Traits& traits = survey_.flow().traits(node);
  const std::string type = CanonicalType(survey_.node(node).type);
  BadKinds expected = reading.mask_kinds;
  if (!reading.is_blind && IsAmong(type, "sub mul muls neg div realdiv truediv")) {
    expected |= kPosInf | kNegInf;
  }
  const BadKinds made = kinds & ~expected;
  if (made == 0 && traits.carries_mask && node != survey_.RolesAround(node).loss) {
    return *reading.mask;
  }
  // Only attention takes -inf as a mask; anywhere else, an input that holds it is bad data.
  const Origin mask = trace_.origins()[reading.mask->origin];
  const auto& batch = survey_.RolesAround(node).batch;
  const bool came_with_batch = std::find(batch.begin(), batch.end(), mask.node) != batch.end() ||
                               survey_.flow().traits(mask.node).is_data_source ||
                               dump_.tensors()[mask.tensor].io == Io::kInput;
  if (came_with_batch && !traits.is_softmax && !traits.carries_mask) {
    Origin& origin = trace_.origins()[reading.mask->origin];
    origin.kind = Origin::Kind::kBatch;
    return *reading.mask;
  }
  return {AddComputed(node, output, made != 0 ? made : kinds, reading.is_blind), std::nullopt};
}

// Parameters are saved after the update, so what the first dumped step began with is not seen.
std::optional<OriginTracer::Source> OriginTracer::SourceInUnseenState(DumpNodeId node,
                                                                      TensorId output,
                                                                      const Reading& reading) {
  if (LooksLikeOverflow(survey_, output)) return std::nullopt;
  const Traits& traits = survey_.flow().traits(node);
  if (reading.is_blind) {
    const auto bad =
        traits.is_layer && survey_.roles().IsForward(node) ? FirstBadState() : std::nullopt;
    if (bad && !JustBefore(dump_, *bad)) return Source{AddEarlier(*bad, true), {}};
    return harmful_ ? std::optional(Source{*harmful_, {}}) : std::nullopt;
  }
  for (const Input& input : reading.unseen) {
    if (harmful_ && IsUndumpedState(survey_.node(node), input)) return Source{*harmful_, {}};
    if (!input.producer || !survey_.flow().IsState(*input.producer)) continue;
    const auto after = survey_.Output(*input.producer, run_->step);
    if (after && survey_.Kinds(*after) != 0 && !WasReadClean(*input.producer, node)) {
      return Source{AddEarlier(*after, true), std::nullopt};
    }
    // Had an optimizer's moments been bad, its weight would have been too.
    if (traits.is_optimizer) break;
  }
  return std::nullopt;
}

bool OriginTracer::WasReadClean(DumpNodeId parameter, DumpNodeId before) const {
  const auto readers = survey_.flow().Consumers(parameter);
  return std::any_of(readers.begin(), readers.end(), [&](DumpNodeId reader) {
    const auto output = survey_.Output(reader, run_->step);
    return reader < before && !survey_.flow().traits(reader).is_lookup && output &&
           survey_.Kinds(*output) == 0;
  });
}

std::optional<TensorId> OriginTracer::FirstBadState(const Shape* shape) const {
  for (const DumpNodeId node : survey_.roles().of(run_->program).weights) {
    const auto tensor = survey_.Output(node, run_->step);
    if (tensor && survey_.Kinds(*tensor) != 0 && !trace_.OriginOf(tensor) &&
        (shape == nullptr || dump_.facts(*tensor)->shape == *shape)) {
      return tensor;
    }
  }
  return std::nullopt;
}

void OriginTracer::TraceState(DumpNodeId node) {
  const auto tensor = survey_.Output(node, run_->step);
  if (!tensor) return;
  auto& state = bad_state_[rank_];
  const std::string_view name = survey_.node(node).name;
  if (survey_.Kinds(*tensor) == 0) {
    state.erase(name);
    return;
  }
  const auto writer = survey_.flow().WriterOf(node);
  const auto before = JustBefore(dump_, *tensor);
  std::optional<Source> source = SourceAt(tensor);
  if (const auto known = state.find(name); !source && known != state.end()) {
    source = SourceAt(known->second);
  }
  if (!source && writer) source = SourceAt(survey_.Output(*writer, run_->step));
  if (!source)
    source =
        writer && survey_.flow().HasEdges(*writer) ? Read(*writer).fault : SourceAt(last_fault_);
  if (!source) {
    const bool was_finite = before ? survey_.Kinds(*before) == 0 : writer && run_->step == 0;
    if (!was_finite) {
      source = {AddEarlier(*tensor, !before), std::nullopt};
    } else if (writer) {
      source = {AddComputed(*writer, *tensor, survey_.Kinds(*tensor), false), std::nullopt};
    } else {
      source = {Add(Origin::Kind::kUndumped, *tensor, node), std::nullopt};
    }
  }
  Mark(*tensor, *source);
  state[name] = *tensor;
}

}  // namespace dumplens::diagnose
