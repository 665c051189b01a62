#include <algorithm>

#include "core/api/method.h"
#include "core/api/report/describe.h"
#include "core/api/report/loose_json.h"
#include "core/api/report/origin.h"
#include "core/api/report/redact.h"
#include "core/api/report/stored_reply.h"
#include "core/api/run_control.h"
#include "core/api/watch/session_watch.h"
#include "core/api/watch/watch_json.h"
#include "core/base/text.h"
#include "core/dump/scan.h"
#include "core/report/notices.h"
#include "core/report/pack.h"

namespace dumplens::api {
namespace {

bool KeepsSources(const Call& call) { return call.params.Get<bool>("sources").value_or(true); }

// The request's filter, with `more` on top.
Json FilterWith(const Call& call, Json more) {
  for (const char* key : {"net", "rank", "graph", "step", "node"}) {
    if (const Json* value = call.params.Find(key)) more.emplace(key, *value);
  }
  return more;
}

// Invokes a method once, however often this request is repeated.
Result<Json> AskOnce(const Call& call, std::string_view method, const Json& params) {
  Call without_page = call;
  without_page.bytes_in = {};
  return call.work.Keep(fmt::format("report.{}", method),
                        [&] { return without_page.Invoke(method, params); });
}

Result<Json> GatherReplies(const Call& call) {
  const Json& params = call.params.json();
  Json replies;
  replies["diagnose"] = DL_TRY(AskOnce(
      call, "diagnose", FilterWith(call, {{"thresholds", params.value("thresholds", Json())}})));
  if (const Json* against = call.params.Find("against")) {
    constexpr int kMostComparedRows = 2000;
    Json compare_params = FilterWith(call, *against);
    compare_params["limit"] = kMostComparedRows;
    replies["compare"] = DL_TRY(AskOnce(call, "compare", compare_params));
  } else if (const Json* stored = StoredReply(call.session, "compare")) {
    replies["compare"] = *stored;
  }
  for (Json& reply : replies) Redact(reply, KeepsSources(call));
  return replies;
}

Result<Json> GatherManifest(const Call& call) {
  Json manifest = {{"replies", DL_TRY(GatherReplies(call))}};
  // The report's dump carries the warnings, and every reply about it gets them from there.
  manifest["warnings"] = std::exchange(manifest["replies"]["diagnose"]["warnings"], Json::array());
  const watch::WatchpointList& watchpoints = Watchpoints(call.session).list();
  // Even the recommended set is checked now, so that what it reads from the values is known later.
  if (!ControlOf(call.session).State().is_live) {
    constexpr int kMostListedHits = 20;
    Json check = DL_TRY(AskOnce(call, "check", FilterWith(call, {{"limit", kMostListedHits}})));
    if (!watchpoints.empty()) {
      manifest["check"] = {{"watchpoints", check["watchpoints"]}, {"hits", check["hits"]}};
    }
  }
  manifest["watch"] = WatchFileJson(watchpoints);
  manifest["origin"] = OriginJson(call.session, call.work);
  manifest["notes"] = call.params.Get<std::string>("notes").value_or("");
  return manifest;
}

// The tensors that the findings point at, the root cause first.
std::vector<TensorId> CitedTensors(const Dump& dump, LooseJson replies) {
  std::vector<TensorId> cited;
  const auto cite = [&](LooseJson place) {
    const Selection selection = Params(place.json()).GetSelection();
    if (place["node"]) {
      if (const Result<TensorId> id = ResolveTensor(dump, selection)) cited.push_back(*id);
    } else if (selection.step && cited.empty()) {
      const std::vector<TensorId> in_step = SelectTensors(dump, {.step = selection.step});
      if (!in_step.empty()) cited.push_back(in_step.front());
    }
  };
  for (const char* method : {"compare", "diagnose"}) {
    for (const LooseJson& finding : replies[method]["findings"].Items()) {
      cite(finding);
      for (const LooseJson& input : finding["evidence"]["element"]["inputs"].Items()) cite(input);
      for (const LooseJson& step : finding["evidence"]["upstream"].Items()) cite(step);
    }
  }
  return cited;
}

std::vector<TensorId> RankedTensors(const Call& call, const Json& manifest) {
  const Dump& dump = call.dump();
  std::vector<TensorId> ranked =
      report::ByRelevance(dump, CitedTensors(dump, LooseJson(manifest)["replies"]));
  const std::vector<TensorId> selected = SelectTensors(dump, call.params.GetSelection());
  std::erase_if(ranked, [&](TensorId id) {
    return !std::binary_search(selected.begin(), selected.end(), id);
  });
  return ranked;
}

Result<const report::ValuesByTensor*> ChosenValues(const Call& call,
                                                   std::span<const TensorId> ranked) {
  std::vector<report::Pin> pins;
  for (const LooseJson& pin : LooseJson(call.params.json())["pins"].Items()) {
    const TensorId id = DL_TRY(ResolveTensor(call.dump(), Params(pin.json()).GetSelection()));
    FactsOf(call.dump(), id, call.work);
    pins.push_back({id, pin["slice"].Text()});
  }
  const uint64_t budget_bytes = call.params.Get<uint64_t>("tensor_budget_bytes").value_or(0);
  return report::ReadValues(call.dump(), pins, ranked, budget_bytes, call.work);
}

// Unreadable tensors give their own warnings again when the report is opened.
std::vector<Warning> WarningsToCarry(const Call& call) {
  Json reply = {{"warnings", Json::array()}};
  for (const Warning& warning : call.dump().opening_warnings()) {
    reply["warnings"].push_back({{"path", warning.path}, {"message", warning.message}});
  }
  Redact(reply, KeepsSources(call));
  std::vector<Warning> warnings;
  for (const Json& warning : reply["warnings"])
    warnings.push_back({warning["path"], warning["message"]});
  return warnings;
}

Json PartsJson(const report::PackedDump& packed, uint64_t viewer_bytes, uint64_t total_bytes) {
  Json parts = Json::array();
  uint64_t rest_bytes = total_bytes;
  const auto add = [&](std::string_view name, uint64_t size_bytes, const std::string& detail) {
    parts.push_back({{"name", name}, {"bytes", size_bytes}, {"detail", detail}});
    rest_bytes -= size_bytes;
  };
  add("viewer", viewer_bytes, "the debugger itself");
  add("graph", report::BytesInFile(packed.sections.graphs), "without embedded tensors");
  add("statistics", report::BytesInFile(packed.sections.summaries),
      Counted(packed.summaries, "tensor"));
  add("values", report::BytesInFile(packed.sections.values),
      Counted(packed.whole_tensors, "whole tensor") + ", " + Counted(packed.slices, "slice"));
  add("findings", rest_bytes, "with evidence, watchpoints, notes and licences");
  return parts;
}

Bytes DeflatedJson(const Json& json) { return report::Deflate(AsBytes(Serialize(json))); }

std::string SummaryHtml(const Json& manifest) {
  return report::ToHtml(DescribeReport(manifest, Length::kFull));
}

Result<Json> MakeReport(const Call& call) {
  DL_TRY(CheckSelection(call.dump(), call.params.GetSelection()));
  Json manifest = DL_TRY(GatherManifest(call));
  const auto& ranked =
      call.work.Keep("report.ranked", [&] { return RankedTensors(call, manifest); });
  Scan(call.dump(), ranked, call.work);
  const report::ValuesByTensor* values = DL_TRY(ChosenValues(call, ranked));

  const report::Viewer viewer = DL_TRY(report::Viewer::From(AsText(call.bytes_in)));
  const uint64_t viewer_bytes = viewer.script.size() + viewer.style.size();
  report::PackedDump packed = report::PackDump(
      call.dump(), MeasuresOf(call.session),
      {.ranked = ranked,
       .values = values,
       .warnings = WarningsToCarry(call),
       .keep_stacks = KeepsSources(call),
       .summary_budget_bytes = call.params.Get<uint64_t>("summary_budget_bytes"),
       .other_bytes = viewer_bytes + report::LibraryNotices().size() +
                      SummaryHtml(manifest).size() + report::BytesInFile(DeflatedJson(manifest))});
  manifest["left_out"] = packed.left_out;
  packed.sections.manifest = DeflatedJson(manifest);
  const report::Cover cover = {LooseJson(manifest)["origin"]["name"].Text(), SummaryHtml(manifest),
                               ViewOnly(call.params.Get<std::string>("view").value_or(""))};
  const std::string html = report::WriteReport(viewer, cover, packed.sections);
  call.bytes_out.assign(html.begin(), html.end());

  const Json& replies = manifest["replies"];
  const LooseJson lead(replies.contains("compare") ? replies["compare"] : replies["diagnose"]);
  const bool has_fault = LooseJson(replies)["diagnose"]["verdict"].json() == "fault";
  return Json{{"verdict", has_fault ? "fault" : lead["verdict"].Text()},
              {"summary", lead["summary"].Text()},
              {"markdown", report::ToMarkdown(DescribeReport(manifest, Length::kShort))},
              {"bytes", html.size()},
              {"parts", PartsJson(packed, viewer_bytes, html.size())},
              {"left_out", packed.left_out}};
}

Result<Json> ReportInfo(const Call& call) {
  const Json* manifest = ReportManifest(call.session);
  if (manifest == nullptr) return Json{{"report", nullptr}};
  return Json{{"report",
               {{"origin", manifest->value("origin", Json::object())},
                {"notes", LooseJson(*manifest)["notes"].Text()},
                {"left_out", manifest->value("left_out", Json::array())},
                {"has_comparison", StoredReply(call.session, "compare") != nullptr},
                {"notices", report::LibraryNotices()}}}};
}

Result<Json> Markdown(const Call& call) {
  Json replies = Json::object();
  if (const Json* diagnosis = call.params.Find("diagnosis")) replies["diagnose"] = *diagnosis;
  if (const Json* comparison = call.params.Find("comparison")) replies["compare"] = *comparison;
  if (replies.empty()) replies = DL_TRY(GatherReplies(call));
  for (Json& reply : replies) Redact(reply, KeepsSources(call));
  const Json manifest = {{"replies", std::move(replies)},
                         {"origin", OriginJson(call.session, call.work)},
                         {"notes", call.params.Get<std::string>("notes").value_or("")}};
  return Json{{"text", report::ToMarkdown(DescribeReport(manifest, Length::kShort))}};
}

const Method kReport("report", MakeReport);
const Method kReportInfo("report.info", ReportInfo, Method::Kind::kQuiet);
const Method kMarkdown("markdown", Markdown, Method::Kind::kQuiet);

}  // namespace
}  // namespace dumplens::api
