#include "tools/http/site.h"

#include "tools/http/mindinsight_routes.h"

namespace dumplens::http {
namespace {

using api::Json;

constexpr std::string_view kCallPrefix = "/api/call/";

Response ListDumps(const Site& site) {
  Json dumps = Json::array();
  for (const auto& dump : site.dumps) {
    dump->Follow();
    dumps.push_back(
        {{"session", dump->session()}, {"name", dump->name()}, {"generation", dump->generation()}});
  }
  const Json live = site.live_session ? Json(*site.live_session) : Json();
  return {.body = api::Serialize({{"dumps", dumps}, {"live_session", live}})};
}

// In: a line of JSON parameters, then any bulk data. Out: {"progress"} lines, a {"reply"} line,
// then any bulk data.
void CallCore(SharedEngine& engine, const Request& request, Responder& responder) {
  const std::string_view body = request.body;
  const std::string_view line = body.substr(0, body.find('\n'));
  const Json params = api::ParseJson(line.empty() ? "{}" : line).value_or(Json());
  if (!params.is_object()) {
    responder.Send(ErrorResponse(400, "invalid_argument", "the first line must be a JSON object"));
    return;
  }
  const auto tell_progress = [&](const Progress& now) {
    const Json progress = {{"stage", now.stage}, {"done", now.done}, {"total", now.total}};
    if (!now.stage.empty()) responder.Stream(api::Serialize({{"progress", progress}}) + '\n');
    return !responder.ClientLeft();
  };
  const ByteView bytes = AsBytes(body.substr(std::min(line.size() + 1, body.size())));
  const auto reply =
      engine.Run(request.path().substr(kCallPrefix.size()), params, bytes, tell_progress);
  if (!reply) return;
  responder.Stream(R"({"reply":)" + api::Serialize(reply->json) + "}\n");
  responder.Stream(AsText(reply->bytes));
}

}  // namespace

void Site::Answer(const Request& request, Responder& responder) const {
  const std::string_view path = request.path();
  const bool is_get = request.method == "GET";
  if (path.starts_with(kMindInsightPrefix)) {
    AnswerMindInsight(*this, request, responder);
  } else if (is_get && (path == "/" || path == "/index.html")) {
    responder.Send({200, "text/html; charset=utf-8", page});
  } else if (is_get && path == "/api/dumps") {
    responder.Send(ListDumps(*this));
  } else if (request.method == "POST" && path.starts_with(kCallPrefix)) {
    CallCore(engine, request, responder);
  } else {
    responder.Send(ErrorResponse(404, "not_found", "there is no such route"));
  }
}

std::string MarkAsServed(std::string_view page_html) {
  constexpr std::string_view kHead = "<head>";
  std::string page(page_html);
  const size_t head = page.find(kHead);
  return page.insert(head == std::string::npos ? page.size() : head + kHead.size(),
                     R"(<meta name="dumplens-serve">)");
}

}  // namespace dumplens::http
