#include "core/api/method.h"

#include <map>

namespace dumplens::api {
namespace {

std::map<std::string_view, const Method*>& MethodTable() {
  static std::map<std::string_view, const Method*> table;
  return table;
}

}  // namespace

Method::Method(std::string_view name, Handler handler, Kind kind) : handler_(handler), kind_(kind) {
  MethodTable().emplace(name, this);
}

const Method* Method::Find(std::string_view name) {
  const auto found = MethodTable().find(name);
  return found == MethodTable().end() ? nullptr : found->second;
}

Result<Json> Method::Run(const Call& call) const {
  if (kind_ != Kind::kBeforeOpen) DL_TRY(call.session.EnsureOpen(call.work));
  Json reply = DL_TRY(handler_(call));
  if (kind_ == Kind::kPublic) {
    // A method's own warnings follow the dump's.
    Json warnings = WarningsJson(call.session.Warnings());
    for (const Json& own : reply["warnings"]) warnings.push_back(own);
    reply["warnings"] = std::move(warnings);
  }
  return reply;
}

Result<Json> Call::Invoke(std::string_view method, const Json& other_params) const {
  const Method* found = Method::Find(method);
  if (found == nullptr) return Fail(Code::kNotFound, "there is no request named '{}'", method);
  return found->Run({engine, session, Params(other_params), bytes_in, bytes_out, work});
}

}  // namespace dumplens::api
