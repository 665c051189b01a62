#include "core/graph/category.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/base/text.h"

namespace dumplens::graph {
namespace {

constexpr std::array<std::string_view, 5> kCategoryNames = {"tensor", "parameter", "weight",
                                                            "gradient", "activation"};

constexpr std::array<std::string_view, 15> kActivationTypes = {
    "elu",   "fastgelu", "gelu",  "hsigmoid", "hswish",  "leakyrelu", "logsigmoid", "logsoftmax",
    "prelu", "relu",     "relu6", "reluv2",   "sigmoid", "softmax",   "tanh"};

// The prefixes that MindSpore's optimisers give to their clones of the weights.
constexpr std::array<std::string_view, 16> kOptimizerPrefixes = {
    "moments", "moment", "moment1", "moment2",     "adam_m",    "adam_v", "lamb_m",  "lamb_v",
    "accum",   "stat",   "vhat",    "mean_square", "mean_grad", "linear", "exp_avg", "exp_avg_sq"};

// File names have "_" or "--" where the full name has "/".
bool IsUnderGradients(std::string_view name) {
  constexpr std::string_view kScope = "Gradients";
  return name.size() > kScope.size() && name.starts_with(kScope) &&
         std::string_view("/_-").find(name[kScope.size()]) != std::string_view::npos;
}

}  // namespace

std::string_view Name(Category category) { return kCategoryNames[static_cast<size_t>(category)]; }

Result<Category> ParseCategory(std::string_view name) {
  const auto found = std::find(kCategoryNames.begin(), kCategoryNames.end(), name);
  if (found != kCategoryNames.end()) return static_cast<Category>(found - kCategoryNames.begin());
  return Fail(Code::kInvalidArgument, "unknown category '{}'; the categories are {}", name,
              fmt::join(kCategoryNames, ", "));
}

bool IsInCategory(Category category, std::string_view name, std::string_view type, NodeKind kind) {
  switch (category) {
    case Category::kTensor:
      return true;
    case Category::kParameter:
      return kind == NodeKind::kParameter;
    case Category::kWeight:
      return IsWeight(name, kind);
    case Category::kGradient:
      return IsGradient(name, kind);
    case Category::kActivation:
      return IsActivation(name, type, kind);
  }
  return false;
}

bool IsWeight(std::string_view name, NodeKind kind) {
  if (kind != NodeKind::kParameter) return false;
  if (!name.ends_with(".weight") && !name.ends_with(".bias")) return false;
  // A bare name does not say who uses it, so the optimiser's state is told by its prefix.
  if (name.find('/') == std::string_view::npos) return !IsOptimizerState(name);
  return name.find("optimizer-") == std::string_view::npos && !IsUnderGradients(name);
}

bool IsGradient(std::string_view name, NodeKind kind) {
  return kind == NodeKind::kOperator && IsUnderGradients(name);
}

bool IsActivation(std::string_view name, std::string_view type, NodeKind kind) {
  return kind == NodeKind::kOperator && !IsUnderGradients(name) &&
         std::any_of(kActivationTypes.begin(), kActivationTypes.end(),
                     [type](std::string_view known) { return EqualsIgnoringCase(type, known); });
}

bool IsOptimizerState(std::string_view name) {
  name = LastSegment(name);
  const size_t dot = name.find('.');
  if (dot == std::string_view::npos) return false;
  // "linear.weight" is a layer's own weight; a clone has a whole name after its prefix.
  const std::string_view rest = name.substr(dot + 1);
  if (rest == "weight" || rest == "bias") return false;
  return std::count(kOptimizerPrefixes.begin(), kOptimizerPrefixes.end(), name.substr(0, dot)) > 0;
}

}  // namespace dumplens::graph
