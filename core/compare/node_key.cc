#include "core/compare/node_key.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>

#include "core/base/text.h"
#include "core/diagnose/operators.h"

namespace dumplens::compare {
namespace {

using Words = std::vector<std::string_view>;

// Each entry lists spellings of one thing.
constexpr std::array<std::string_view, 10> kTypeSynonyms = {"add addv2 iadd radd addext",
                                                            "sub isub subext",
                                                            "mul imul rmul muls",
                                                            "div realdiv truediv itruediv divs",
                                                            "or logicalor bitwiseor",
                                                            "and logicaland bitwiseand",
                                                            "linear dense",
                                                            "cat concat",
                                                            "matmul matmulv2 matmulext",
                                                            "flashattentionscore fusionattention"};
constexpr std::array<std::string_view, 4> kParameterSynonyms = {
    "weight gamma embedding_table", "bias beta", "running_mean moving_mean",
    "running_var moving_variance"};

template <size_t kCount>
std::string_view FirstSynonym(std::string_view word,
                              const std::array<std::string_view, kCount>& table) {
  for (const std::string_view words : table) {
    if (diagnose::IsAmong(word, words)) return words.substr(0, words.find(' '));
  }
  return word;
}

std::string CommonType(std::string_view type) {
  std::string canonical = diagnose::CanonicalType(type);
  if (canonical.starts_with("npu")) canonical.erase(0, 3);
  return std::string(FirstSynonym(canonical, kTypeSynonyms));
}

// Training wrappers put their own attributes in front of the model's.
std::string PathInModel(Words path) {
  constexpr std::string_view kWrappers = "module model net network network_with_loss _backbone";
  while (path.size() > 1 && diagnose::IsAmong(path.front(), kWrappers)) path.erase(path.begin());
  return fmt::format("{}", fmt::join(path, "."));
}

// For "Functional.relu.0.forward" and "Module.conv2.Conv2d.backward.0".
std::optional<NodeKey> CallKey(std::string_view name) {
  Words words = Split(name, '.');
  const auto direction = std::find_if(words.begin(), words.end(), [](std::string_view word) {
    return diagnose::IsAmong(word, "forward backward parameters_grad");
  });
  if (direction == words.end() || direction - words.begin() < 3) return std::nullopt;
  if (words.front() == "Module" || words.front() == "Cell") {
    return NodeKey{PathInModel(Words(words.begin() + 1, direction - 1)), std::string(*direction)};
  }
  return NodeKey{"", fmt::format("{} {}", CommonType(*(direction - 2)), *direction)};
}

}  // namespace

NodeKey KeyOf(const DumpNode& node, std::string_view name) {
  // A loose tensor has no type, and is known by its name as a parameter is.
  if (node.kind != graph::NodeKind::kOperator || node.type.empty()) {
    Words path = Split(name, '.');
    if (path.size() > 1) path.back() = FirstSynonym(path.back(), kParameterSynonyms);
    return {PathInModel(std::move(path)), ""};
  }
  if (auto key = CallKey(LastSegment(name))) return std::move(*key);
  const size_t slash = name.rfind('/');
  if (slash != std::string_view::npos) {
    return {std::string(name.substr(0, slash)), CommonType(node.type)};
  }
  return {"", CommonType(node.type)};
}

}  // namespace dumplens::compare
