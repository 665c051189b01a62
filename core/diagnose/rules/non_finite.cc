#include <algorithm>
#include <map>
#include <set>

#include "core/base/text.h"
#include "core/diagnose/bad_elements.h"
#include "core/diagnose/origin_findings.h"
#include "core/diagnose/rules.h"

namespace dumplens::diagnose {
namespace {

// Elements are read for the first few findings only, since each costs requests on a remote dump.
constexpr size_t kMaxInspectedOrigins = 3;
constexpr size_t kMaxHarmlessOrigins = 8;
constexpr size_t kMaxLooseFindings = 20;

// An operator that applies a mask says more than the constant that it takes it from.
std::optional<TensorId> FirstUseOfMask(const Survey& survey, const Trace& trace, OriginId id) {
  const Origin& origin = trace.origins()[id];
  for (const DumpNodeId consumer : survey.flow().Consumers(origin.node)) {
    const auto output = survey.Output(consumer, origin.step);
    if (trace.OriginOf(output) == id) return output;
  }
  return std::nullopt;
}

Finding DescribeHarmless(const Survey& survey, const Trace& trace, OriginId id,
                         bool read_elements) {
  const Origin& origin = trace.origins()[id];
  if (origin.kind != Origin::Kind::kMask) return DescribeOrigin(survey, trace, id, read_elements);
  const auto use = survey.node(origin.node).kind == graph::NodeKind::kConstant
                       ? FirstUseOfMask(survey, trace, id)
                       : std::nullopt;
  Finding finding =
      FindingAt(survey.dump(), use.value_or(origin.tensor), Severity::kNote, "intended_infinity");
  finding.place.step = origin.step;
  finding.summary = fmt::format("{} holds {} by design, as a mask does; that alone is harmless.",
                                Where(finding), KindsText(origin.made));
  return finding;
}

}  // namespace

void ReportOrigins(const Survey& survey, const Trace& trace, std::optional<int64_t> blow_up_step,
                   Results& results) {
  std::vector<OriginId> harmful;
  std::map<std::string_view, std::vector<OriginId>> harmless;  // By node.
  for (OriginId id = 0; id < trace.origins().size(); ++id) {
    const Origin& origin = trace.origins()[id];
    const bool follows_blow_up = blow_up_step && origin.step >= *blow_up_step &&
                                 origin.kind != Origin::Kind::kBatch &&
                                 origin.kind != Origin::Kind::kMask;
    if (origin.folded_into || follows_blow_up) continue;
    if (origin.outcome == Origin::Outcome::kHarmful) harmful.push_back(id);
    if (origin.outcome == Origin::Outcome::kAbsorbed)
      harmless[survey.node(origin.node).name].push_back(id);
  }
  std::stable_sort(harmful.begin(), harmful.end(), [&](OriginId a, OriginId b) {
    return trace.origins()[a].step < trace.origins()[b].step;
  });

  size_t inspected = 0;
  for (const OriginId id : harmful) {
    Finding finding = DescribeOrigin(survey, trace, id, inspected++ < kMaxInspectedOrigins);
    if (const auto before = harmless.extract(survey.node(trace.origins()[id].node).name)) {
      finding.evidence.ruled_out.push_back(
          {PlaceOf(survey.dump(), trace.origins()[before.mapped().front()].tensor),
           "The same happened here, but was absorbed."});
    }
    results.findings.push_back(std::move(finding));
  }

  std::map<OriginId, size_t> repeats;  // In order of appearance.
  for (const auto& [name, ids] : harmless) repeats[ids.front()] = ids.size() - 1;
  std::map<Origin::Kind, size_t> reported;
  for (const auto& [id, count] : repeats) {
    const Origin::Kind kind = trace.origins()[id].kind;
    if (reported[kind]++ >= kMaxHarmlessOrigins) continue;
    const bool inspect = kind != Origin::Kind::kMask && inspected++ < kMaxInspectedOrigins;
    Finding finding = DescribeHarmless(survey, trace, id, inspect);
    if (count > 0) finding.evidence.consequences.push_back(Counted(count, "later occurrence"));
    results.findings.push_back(std::move(finding));
  }
}

void FindBadLooseTensors(const Survey& survey, Results& results) {
  const Dump& dump = survey.dump();
  size_t count = 0;
  for (const RunId run : survey.runs()) {
    for (TensorId id = dump.runs()[run].first_tensor; id < dump.runs()[run].end_tensor; ++id) {
      const BadKinds kinds = survey.Kinds(id);
      if (kinds == 0 || count++ >= kMaxLooseFindings) continue;
      const bool is_mask = kinds == kNegInf && ContainsIgnoringCase(dump.NodeOf(id).name, "mask");
      Finding finding = is_mask ? FindingAt(dump, id, Severity::kNote, "intended_infinity")
                                : FindingAt(dump, id, Severity::kFault, "nonfinite_tensor");
      const Summary& summary = *dump.summary(id);
      finding.evidence.pattern = {CountText(summary, kinds), {}};
      if (summary.first_non_finite) {
        finding.evidence.pattern->text +=
            ", the first at " + ToString(Unravel(*summary.first_non_finite, dump.facts(id)->shape));
      }
      finding.summary =
          fmt::format("{} holds {}.", dump.NodeOf(id).name, finding.evidence.pattern->text);
      finding.evidence.dump_next = "Dump the training steps that led here to find the cause.";
      results.findings.push_back(std::move(finding));
    }
  }
  if (count > kMaxLooseFindings) {
    results.findings.front().evidence.consequences.push_back(
        Counted(count - kMaxLooseFindings, "more non-finite tensor") + ", not listed");
  }
}

}  // namespace dumplens::diagnose
