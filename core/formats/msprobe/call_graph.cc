#include "core/formats/msprobe/call_graph.h"

#include <algorithm>

#include "core/archive/archive_limits.h"
#include "core/base/text.h"

namespace dumplens::msprobe {
namespace {

using JsonByCall = std::unordered_map<std::string_view, const JsonValue*>;

bool IsModuleCall(std::string_view call) {
  return call.starts_with("Module.") || call.starts_with("Cell.");
}

// Without the kind, the direction and the count: "layer1.0.conv1.Conv2d", "conv2d".
std::string_view Callee(std::string_view call) {
  for (const std::string_view direction : {".parameters_grad", ".forward", ".backward"}) {
    const size_t at = call.rfind(direction);
    if (at == std::string_view::npos) continue;
    call = call.substr(0, at);
    break;
  }
  const size_t dot = call.rfind('.');
  if (!IsModuleCall(call) && dot != std::string_view::npos && ParseUnsigned(call.substr(dot + 1))) {
    call = call.substr(0, dot);
  }
  return call.substr(call.find('.') + 1);
}

std::string ScopeOf(std::string_view call, const JsonByCall& parents) {
  constexpr size_t kMaxModuleDepth = 64;  // Also ends a cycle.
  std::vector<std::string_view> modules;
  for (size_t depth = 0; depth < kMaxModuleDepth && !call.empty(); ++depth) {
    if (IsModuleCall(call)) modules.push_back(Callee(call));
    const auto parent = parents.find(call);
    if (parent == parents.end()) break;
    const JsonValue& json = *parent->second;  // Under Megatron, [parent, micro step].
    call = json.items.empty() ? json.text : json.items.front().text;
  }
  modules.erase(std::unique(modules.begin(), modules.end()), modules.end());

  std::string scope;
  std::string_view outer_path;
  for (auto module = modules.rbegin(); module != modules.rend(); ++module) {
    const std::string_view path = module->substr(0, module->rfind('.') + 1);
    std::string_view attribute =
        path.starts_with(outer_path) ? path.substr(outer_path.size()) : path;
    if (attribute.ends_with('.')) attribute.remove_suffix(1);
    scope += fmt::format("{}{}{}/", attribute, attribute.empty() ? "" : "-",
                         module->substr(path.size()));
    if (scope.size() > kMaxNameBytes) return "";
    outer_path = path;
  }
  return scope;
}

// "File <path>, line <n>, in <function>, \n <source>"
graph::StackFrame ParseFrame(std::string_view text) {
  constexpr std::string_view kFile = "File ", kLine = ", line ";
  text = text.substr(0, kMaxNameBytes);
  const size_t marker = text.find(kLine);
  if (!text.starts_with(kFile) || marker == std::string_view::npos)
    return {"", 0, std::string(text)};
  const std::string_view rest = text.substr(marker + kLine.size());
  const size_t source = rest.find('\n');
  return {std::string(text.substr(kFile.size(), marker - kFile.size())),
          static_cast<uint32_t>(ParseUnsigned(rest.substr(0, rest.find(','))).value_or(0)),
          std::string(source == std::string_view::npos ? "" : Trim(rest.substr(source + 1)))};
}

// Newer files list each distinct stack once, after the calls that share it.
JsonByCall StacksByCall(const JsonValue& stacks) {
  JsonByCall by_call;
  for (const JsonValue& item : stacks.items) {
    if (item.items.size() == 2 && item.items[0].is_array()) {
      for (const JsonValue& call : item.items[0].items) by_call[call.text] = &item.items[1];
    } else {
      by_call[item.key] = &item;
    }
  }
  return by_call;
}

std::vector<graph::StackFrame> ParseStack(const JsonValue& frames) {
  constexpr size_t kMaxFrames = 64;
  std::vector<graph::StackFrame> stack;
  for (const JsonValue& frame : frames.items) {
    if (stack.size() == kMaxFrames) break;
    stack.push_back(ParseFrame(frame.text));
  }
  return stack;
}

}  // namespace

std::string_view TypeOfCall(std::string_view call) {
  const std::string_view callee = Callee(call);
  return callee.substr(callee.rfind('.') + 1);
}

void CallGraph::AddStep(const JsonValue& calls, const JsonValue& construct,
                        const JsonValue& stacks) {
  JsonByCall parents;
  for (const JsonValue& item : construct.items) parents[item.key] = &item;
  const JsonByCall frames = StacksByCall(stacks);

  auto next = calls_.begin();
  for (const JsonValue& call : calls.items) {
    const auto [known, is_new] = by_call_.try_emplace(call.key);
    if (is_new) {
      graph::OperatorSpec spec{ScopeOf(call.key, parents) + call.key,
                               std::string(TypeOfCall(call.key))};
      // A backward call has no stack of its own: its source is that of the forward call.
      std::string forward = call.key;
      if (const size_t at = forward.rfind(".backward"); at != std::string::npos) {
        forward.replace(at, std::string_view(".backward").size(), ".forward");
      }
      auto stack = frames.find(forward);
      if (stack == frames.end()) stack = frames.find(call.key);
      if (stack != frames.end()) spec.stack = ParseStack(*stack->second);
      known->second = calls_.insert(next, std::move(spec));
    }
    next = std::next(known->second);
  }
}

std::string_view CallGraph::FullName(std::string_view call) const {
  const auto found = by_call_.find(std::string(call));
  return found == by_call_.end() ? call : found->second->name;
}

Result<graph::GraphPtr> CallGraph::Build() const {
  graph::GraphBuilder builder("calls", 0);
  for (const graph::OperatorSpec& call : calls_) builder.AddOperator(call);
  return std::move(builder).Build();
}

}  // namespace dumplens::msprobe
