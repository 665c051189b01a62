#pragma once

#include <list>
#include <string>
#include <unordered_map>

#include "core/formats/json_document.h"
#include "core/graph/graph_builder.h"

namespace dumplens::msprobe {

// "conv2d" for "Functional.conv2d.0.forward", "Conv2d" for "Module.conv1.Conv2d.forward.0".
std::string_view TypeOfCall(std::string_view call);

// The calls of one rank, as a graph without edges: msprobe records only nesting and order.
//
// A call's full name is its own after the modules around it, spelt like MindSpore's scopes:
// "layer1-Sequential/0-Bottleneck/conv1-Conv2d/Functional.conv2d.1.forward".
class CallGraph {
 public:
  // `calls` is the `data` of one step's dump.json; the others are null if their files are missing.
  void AddStep(const JsonValue& calls, const JsonValue& construct, const JsonValue& stacks);

  // The call's own name if no step has listed it.
  std::string_view FullName(std::string_view call) const;

  Result<graph::GraphPtr> Build() const;

 private:
  using Calls = std::list<graph::OperatorSpec>;

  Calls calls_;  // In call order; those new in a later step follow the call before them.
  std::unordered_map<std::string, Calls::iterator> by_call_;
};

}  // namespace dumplens::msprobe
