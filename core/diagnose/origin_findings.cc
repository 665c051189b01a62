#include "core/diagnose/origin_findings.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "core/base/text.h"
#include "core/diagnose/bad_elements.h"
#include "core/diagnose/element_evidence.h"
#include "core/diagnose/trends.h"

namespace dumplens::diagnose {
namespace {

constexpr size_t kMaxRuledOut = 4;

// From the tensor after `known` ones to `end`, keeping only its first and last links.
void AppendPath(const Survey& survey, const Trace& trace, TensorId end, std::set<TensorId>& known,
                std::vector<PlaceNote>& chain) {
  constexpr size_t kKeptAtEachEnd = 2;
  std::vector<TensorId> path;
  for (std::optional<TensorId> at = end; at && known.insert(*at).second; at = trace.ParentOf(*at)) {
    path.push_back(*at);
  }
  std::reverse(path.begin(), path.end());
  const size_t hidden = path.size() > 2 * kKeptAtEachEnd + 1 ? path.size() - 2 * kKeptAtEachEnd : 0;
  for (size_t k = 0; k < path.size(); ++k) {
    if (k >= kKeptAtEachEnd && k < kKeptAtEachEnd + hidden) continue;
    const DumpNodeId node = survey.NodeOf(path[k]);
    std::string text(KindsText(survey.Kinds(path[k])));
    if (node == survey.RolesAround(node).loss) text += " in the loss";
    if (survey.flow().IsState(node)) text += " in a parameter";
    if (k == 0 && !chain.empty() && !trace.ParentOf(path[k])) text += ", made anew";
    if (hidden > 0 && k == kKeptAtEachEnd + hidden)
      text += ", after " + Counted(hidden, "more operator");
    chain.push_back({PlaceOf(survey.dump(), path[k]), std::move(text)});
  }
}

// " in the gradient of Sqrt" for "Gradients/Default/gradSqrt/RealDiv-op7".
std::string GradientText(std::string_view name) {
  const auto segments = Split(name, '/');
  if (segments.size() < 3 || !segments[segments.size() - 2].starts_with("grad")) return "";
  return fmt::format(" in the gradient of {}", segments[segments.size() - 2].substr(4));
}

class OriginWriter {
 public:
  OriginWriter(const Survey& survey, const Trace& trace, OriginId id)
      : survey_(survey),
        dump_(survey.dump()),
        trace_(trace),
        id_(id),
        origin_(trace.origins()[id]),
        finding_(FindingAt(dump_, origin_.tensor, Severity::kFault, "")),
        evidence_(finding_.evidence) {}

  Finding Write(bool read_elements) && {
    Locate();
    const Cause* shown = read_elements ? AddElementEvidence(survey_, origin_, evidence_) : nullptr;
    if (origin_.is_guess && shown == nullptr) evidence_.confidence = Confidence::kInferred;
    if (const Summary* summary = dump_.summary(origin_.tensor);
        !evidence_.pattern && origin_.made != 0) {
      evidence_.pattern = {CountText(*summary, origin_.made), {}};
    }
    switch (origin_.kind) {
      case Origin::Kind::kComputed:
        WriteComputed(shown != nullptr ? *shown : *origin_.cause);
        break;
      case Origin::Kind::kMask:
      case Origin::Kind::kBatch:
        WriteBatch();
        break;
      case Origin::Kind::kEarlier:
        WriteEarlier();
        break;
      case Origin::Kind::kUndumped:
        WriteUndumped();
        break;
      case Origin::Kind::kReceived:
        WriteReceived();
        break;
      case Origin::Kind::kRecorded:
        WriteRecorded();
        break;
    }
    WriteOutcome();
    AddTrend();
    AdviseOnDump();
    return std::move(finding_);
  }

 private:
  // The tensor that shows an origin may be another node's: its consumer's input, or its weight.
  void Locate() {
    finding_.place.step = origin_.step;
    if (origin_.node == survey_.NodeOf(origin_.tensor)) return;
    finding_.place.node = survey_.node(origin_.node).name;
    finding_.place.io = Io::kOutput;
    finding_.place.slot = 0;
    evidence_.stack = StackOf(dump_, origin_.node);
  }

  // The graph's name for what an `input` file holds, if that is an undumped node.
  std::optional<std::string_view> UndumpedProducer() const {
    const TensorRecord& record = dump_.tensors()[origin_.tensor];
    for (const Operand& operand : survey_.flow().Operands(record.node)) {
      if (record.io == Io::kInput && operand.input_slot == record.slot) {
        return survey_.node(record.node).graph->nodes()[operand.producer].name;
      }
    }
    return std::nullopt;
  }

  std::string_view Made() const { return KindsText(origin_.made); }
  std::string InSample() const {
    return evidence_.sample ? fmt::format(" in sample {}", *evidence_.sample) : "";
  }

  void WriteComputed(const Cause& cause) {
    finding_.kind = cause.kind;
    evidence_.suggestion = cause.suggestion;
    const auto& recomputed = evidence_.recomputation;
    std::string result = fmt::format("giving {}{}", Made(), InSample());
    if (recomputed && std::isfinite(recomputed->value)) {
      result = fmt::format("where {} passes the limit of {}", Brief(recomputed->value),
                           Brief(recomputed->limit));
    }
    const auto inputs = survey_.InputsOf(origin_.node, origin_.step);
    if (inputs.empty() && cause.family != Cause::Family::kUnknown) {
      evidence_.confidence = Confidence::kGuess;
    }
    const bool is_unexplained = cause.family == Cause::Family::kUnknown;
    finding_.summary = fmt::format("{} {}{}{}{}", Where(finding_),
                                   evidence_.confidence == Confidence::kGuess ? "probably " : "",
                                   cause.phrase, GradientText(survey_.node(origin_.node).name),
                                   is_unexplained ? fmt::format(" ({})", Made()) : ", " + result);
    AddInputRanges(inputs);
    if (cause.family == Cause::Family::kOverflow) AddLossScale();
  }

  void AddInputRanges(const std::vector<Input>& inputs) {
    constexpr size_t kMaxInputs = 4;
    for (size_t k = 0; k < std::min(inputs.size(), kMaxInputs); ++k) {
      const Summary* summary = inputs[k].value ? dump_.summary(*inputs[k].value) : nullptr;
      if (summary == nullptr || !summary->min || !summary->max) continue;
      evidence_.figures.push_back({fmt::format("input {}, least", k), ToDouble(*summary->min)});
      evidence_.figures.push_back({fmt::format("input {}, greatest", k), ToDouble(*summary->max)});
    }
  }

  // A dynamic scale is a parameter, and a fixed one the number that the backward pass starts from.
  std::optional<double> LossScale() const {
    if (const auto node = survey_.RolesAround(origin_.node).loss_scale) {
      const auto after = survey_.Output(*node, origin_.step);
      return after ? survey_.ScalarValue(JustBefore(dump_, *after).value_or(*after)) : std::nullopt;
    }
    DumpNodeId first = dump_.ProgramOf(origin_.tensor).first_node;
    while (first < origin_.node && survey_.roles().PhaseOf(first) != Phase::kBackward) ++first;
    const auto seed = survey_.Output(first, origin_.step);
    const Summary* summary = seed ? dump_.summary(*seed) : nullptr;
    // The gradient of a mean has already repeated it for each sample.
    if (summary == nullptr || summary->min != summary->max) return std::nullopt;
    return summary->MaxMagnitude();
  }

  void AddLossScale() {
    const auto scale = survey_.roles().IsForward(origin_.node) ? std::nullopt : LossScale();
    if (!scale || *scale <= 1) return;
    evidence_.figures.push_back({"loss scale", *scale});
    evidence_.suggestion =
        "Lower the loss scale, or use dynamic loss scaling that skips the update after an "
        "overflow.";
  }

  void WriteBatch() {
    finding_.kind = "nonfinite_input";
    if (const auto producer = UndumpedProducer()) {
      finding_.place.node = *producer;
      finding_.place.io = Io::kOutput;
      finding_.place.slot = 0;
    }
    finding_.summary = fmt::format("The input {}{} already holds {}{} when it arrives",
                                   finding_.place.io == Io::kInput ? "of " : "", Where(finding_),
                                   Made(), InSample());
    evidence_.suggestion =
        "Look at the data pipeline for that sample; standardising a constant sample gives 0 / 0.";
  }

  void WriteEarlier() {
    finding_.kind = "cause_before_dump";
    const std::string name(UndumpedProducer().value_or(LastSegment(*finding_.place.node)));
    finding_.place.node.reset();
    evidence_.stack.clear();
    const auto safe = StepBefore(dump_, origin_.step);
    const bool is_in_gap =
        safe && !survey_.StepsOf(survey_.node(origin_.node).program, origin_.step).empty();
    finding_.summary =
        fmt::format("The cause lies {}: {}{} already holds {} when step {} begins on rank {}",
                    is_in_gap ? fmt::format("after step {}, before the next dumped step", *safe)
                    : safe    ? "before the selected step"
                              : "before the dump",
                    finding_.place.io == Io::kInput && !UndumpedProducer() ? "a weight of " : "",
                    name, Made(), origin_.step, *finding_.place.rank);
    evidence_.dump_next = fmt::format(
        "Dump the steps before {}; statistics alone are enough to find the origin. If training "
        "resumed from a checkpoint, diagnose that file too.",
        origin_.step);
  }

  void WriteUndumped() {
    finding_.kind = "cause_not_dumped";
    const auto producer = UndumpedProducer();
    finding_.summary =
        fmt::format("{} receives {} from {}, whose output is not in the dump", Where(finding_),
                    Made(), producer ? LastSegment(*producer) : "an earlier operator");
    if (finding_.place.io == Io::kOutput) {
      finding_.summary = fmt::format("{} turns to {}, through operators that are not in the dump",
                                     Where(finding_), Made());
    }
    finding_.place.node.reset();
    evidence_.dump_next = "Dump the inputs and outputs of every operator in this step.";
  }

  std::vector<uint32_t> MissingRanks() const {
    constexpr uint32_t kMaxRanks = 1 << 16;
    std::set<uint32_t> present;
    for (const RunId run : survey_.runs()) {
      const Run& entry = dump_.runs()[run];
      if (entry.step == origin_.step) present.insert(dump_.programs()[entry.program].rank);
    }
    uint32_t size = dump_.ranks().rbegin()->first + 1;
    for (const auto& [number, rank] : dump_.ranks()) {
      size = std::max(size, rank.info.cluster_size.value_or(0));
    }
    std::vector<uint32_t> missing;
    for (uint32_t rank = 0; rank < std::min(size, kMaxRanks); ++rank) {
      if (!present.contains(rank)) missing.push_back(rank);
    }
    return missing;
  }

  void WriteReceived() {
    finding_.kind = "missing_rank";
    const std::vector<uint32_t> missing = MissingRanks();
    const uint32_t first = missing.empty() ? dump_.ranks().rbegin()->first + 1 : missing.front();
    const std::string which =
        fmt::format("rank {}{}", first, missing.size() == 1 ? "" : " or a higher one");
    finding_.summary = fmt::format(
        "The cause lies on a missing rank ({}): {} receives {} although its own input is finite",
        which, Where(finding_), Made());
    evidence_.ruled_out.push_back({finding_.place, "It only hands on what another rank sent."});
    finding_.place.node.reset();
    finding_.place.rank = missing.size() == 1 ? std::optional(first) : std::nullopt;
    evidence_.dump_next = fmt::format("Diagnose step {} of all ranks together.", origin_.step);
  }

  void WriteRecorded() {
    finding_.kind = "overflow_record";
    finding_.summary = fmt::format("The device recorded an overflow in {}", Where(finding_));
    evidence_.suggestion = OverflowCause(DType::kF16).suggestion;
    AddInputRanges(survey_.InputsOf(origin_.node, origin_.step));
    AddLossScale();
  }

  void WriteOutcome() {
    if (origin_.outcome == Origin::Outcome::kAbsorbed) {
      finding_.severity = Severity::kWarning;
      finding_.summary += ", but that reaches neither the loss nor a weight";
    } else if (origin_.outcome == Origin::Outcome::kHarmful) {
      evidence_.chain = ChainOf(survey_, trace_, origin_);
      evidence_.last_safe_step = StepBefore(dump_, dump_.StepOf(origin_.tensor));
      if (const auto safe = evidence_.last_safe_step;
          safe && origin_.kind == Origin::Kind::kEarlier && *safe + 1 == origin_.step) {
        evidence_.last_safe_step.reset();
      }
      RuleOut();
    }
    finding_.summary += '.';
    if (origin_.tensor_count > 1) {
      evidence_.consequences.push_back(
          Counted(origin_.tensor_count - 1, "other non-finite tensor"));
    }
  }

  void RuleOut() {
    const auto rule_out = [&](TensorId tensor, std::string text) {
      if (evidence_.ruled_out.size() < kMaxRuledOut) {
        evidence_.ruled_out.push_back({PlaceOf(dump_, tensor), std::move(text)});
      }
    };
    if ((origin_.made & kNaN) == 0 && origin_.first_nan) {
      rule_out(*origin_.first_nan,
               fmt::format("It is the first NaN, but made from this {}.", Made()));
    }
    std::set<std::string_view> named = {survey_.node(origin_.node).name};
    bool has_collective = false;
    for (OriginId other_id = 0; other_id < trace_.origins().size(); ++other_id) {
      const Origin& other = trace_.origins()[other_id];
      const bool is_mask = other.kind == Origin::Kind::kMask && other.step <= origin_.step;
      if (!is_mask && trace_.RootOf(other_id) != id_) continue;
      if (!named.insert(survey_.node(other.node).name).second) continue;
      if (is_mask) {
        rule_out(other.tensor, "Its infinities are a mask, and meant.");
      } else if (other.kind != Origin::Kind::kReceived) {
        rule_out(other.tensor,
                 "It fails with finite input too, but later and for the same reason.");
      } else if (!std::exchange(has_collective, true) && origin_.kind != Origin::Kind::kReceived) {
        rule_out(other.tensor, "Its own input is finite; it hands on what another rank sent.");
      }
    }
  }

  void AddTrend() {
    Series series = MagnitudeSeries(dump_, origin_.tensor, "Largest finite magnitude");
    if (origin_.IsOverflow()) series.limit = Largest(dump_.facts(origin_.tensor)->dtype);
    if (series.points.size() > 1) evidence_.trends.push_back(std::move(series));
  }

  void AdviseOnDump() {
    if (!evidence_.dump_next.empty()) return;
    if (!dump_.HasValues(origin_.tensor)) {
      evidence_.dump_next = fmt::format(
          "Dump the tensors of step {} (saved_data \"full\") to see the element and the sample.",
          origin_.step);
    } else if (origin_.is_guess) {
      evidence_.dump_next = fmt::format(
          "Dump step {} and the one before with inputs (input_output 0) and the graph, to see "
          "what this operator read.",
          origin_.step);
    }
  }

  const Survey& survey_;
  const Dump& dump_;
  const Trace& trace_;
  OriginId id_;
  const Origin& origin_;
  Finding finding_;
  Evidence& evidence_;
};

}  // namespace

std::optional<int64_t> StepBefore(const Dump& dump, int64_t step) {
  const auto later = std::lower_bound(dump.steps().begin(), dump.steps().end(), step);
  return later == dump.steps().begin() ? std::nullopt : std::optional(*std::prev(later));
}

std::vector<PlaceNote> ChainOf(const Survey& survey, const Trace& trace, const Origin& origin) {
  std::vector<TensorId> ends = {origin.tensor};
  if (origin.loss) ends.push_back(*origin.loss);
  if (origin.weight) ends.push_back(*origin.weight);
  std::sort(ends.begin() + 1, ends.end());
  std::vector<PlaceNote> chain;
  std::set<TensorId> known;
  for (const TensorId end : ends) AppendPath(survey, trace, end, known, chain);
  return chain;
}

Finding DescribeOrigin(const Survey& survey, const Trace& trace, OriginId id, bool read_elements) {
  return OriginWriter(survey, trace, id).Write(read_elements);
}

}  // namespace dumplens::diagnose
