#include "core/graph/search.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <memory>
#include <numeric>
#include <unordered_map>

#include "core/base/text.h"
#include "core/graph/per_node.h"
#include "core/graph/source_stack.h"

namespace dumplens::graph {
namespace {

// Knuth-Morris-Pratt. It takes its text in pieces, so a scope's label is read once for all the
// names that start with it.
class Substring {
 public:
  using State = uint32_t;  // How much of the part has been seen.

  Substring(std::string_view part, bool is_case_sensitive)
      : part_(is_case_sensitive ? std::string(part) : Lower(part)), fallback_(part.size() + 1) {
    std::iota(folded_.begin(), folded_.end(), 0);
    if (!is_case_sensitive) std::iota(&folded_['A'], &folded_['Z' + 1], 'a');
    for (size_t at = 1; at < part_.size(); ++at) fallback_[at + 1] = Step(fallback_[at], part_[at]);
  }

  DL_PER_NODE State Feed(State state, std::string_view text) const {
    const char* const end = text.data() + text.size();
    for (const char* at = text.data(); at != end && !IsFound(state); ++at) {
      if (state == 0) {  // Most letters start no match.
        const char first = part_[0];
        at = std::find_if(at, end, [this, first](char letter) { return Fold(letter) == first; });
        if (at == end) break;
      }
      state = Step(state, Fold(*at));
    }
    return state;
  }

  bool IsFound(State state) const { return state == part_.size(); }

 private:
  char Fold(char letter) const { return static_cast<char>(folded_[static_cast<uint8_t>(letter)]); }

  State Step(State state, char letter) const {
    while (state > 0 && part_[state] != letter) state = fallback_[state];
    return part_[state] == letter ? state + 1 : 0;
  }

  std::string part_;
  std::vector<State> fallback_;
  std::array<uint8_t, 256> folded_{};
};

class Pattern {
 public:
  static Result<Pattern> Compile(const std::string& text, const Query& query) {
    Pattern pattern(text, query.is_case_sensitive);
    if (!query.is_regex || text.empty()) return pattern;
    RE2::Options options;
    options.set_log_errors(false);
    options.set_case_sensitive(query.is_case_sensitive);
    pattern.expression_ = std::make_unique<RE2>(text, options);
    if (pattern.expression_->ok()) return pattern;
    return Fail(Code::kInvalidArgument, "'{}' is not a regular expression in RE2's syntax: {}",
                text, pattern.expression_->error());
  }

  bool Matches(std::string_view text) const {
    if (expression_) return RE2::PartialMatch({text.data(), text.size()}, *expression_);
    return substring_.IsFound(substring_.Feed(0, text));
  }

  // The leaves whose full names match.
  std::vector<TreeId> MatchNames(const ScopeTree& tree) const {
    std::vector<TreeId> leaves;
    std::vector<Substring::State> states(tree.entries().size());
    for (TreeId id = 1; id < states.size(); ++id) {
      if (Visit(tree, id, states)) leaves.push_back(id);
    }
    return leaves;
  }

 private:
  // Notes how far a scope's path has matched; true for a leaf that matches.
  DL_PER_NODE bool Visit(const ScopeTree& tree, TreeId id,
                         std::vector<Substring::State>& states) const {
    const TreeEntry& entry = tree[id];
    const Substring::State state = states[entry.parent];
    if (!entry.is_leaf()) {
      states[id] =
          entry.spells_name ? substring_.Feed(substring_.Feed(state, entry.label), "/") : state;
      return false;
    }
    if (entry.spells_name && !expression_)
      return substring_.IsFound(substring_.Feed(state, entry.label));
    return Matches(entry.label_is_name ? entry.label : tree.NodeOf(id).name);
  }

  Pattern(std::string_view text, bool is_case_sensitive) : substring_(text, is_case_sensitive) {}

  Substring substring_;
  std::unique_ptr<RE2> expression_;
};

// Many operators have the same stack, so each distinct one is parsed once.
class StackFilter {
 public:
  StackFilter(const Query& query, Pattern source) : query_(query), source_(std::move(source)) {}

  bool Accepts(const ScopeTree& tree, TreeId leaf) {
    if (query_.source.empty() && query_.file.empty() && !query_.line) return true;
    const Graph* graph = tree.GraphOf(leaf);
    if (graph == nullptr) return false;
    const auto [known, is_new] = verdicts_.try_emplace(graph->StackText(tree[leaf].node));
    if (is_new) {
      const std::vector<StackFrame> frames = ParseStack(known->first);
      known->second = std::any_of(frames.begin(), frames.end(),
                                  [this](const StackFrame& frame) { return Accepts(frame); });
    }
    return known->second;
  }

 private:
  bool Accepts(const StackFrame& frame) const {
    if (!query_.file.empty() && frame.file != query_.file) return false;
    if (query_.line && frame.line != *query_.line) return false;
    return source_.Matches(FrameText(frame));
  }

  const Query& query_;
  Pattern source_;
  std::unordered_map<std::string_view, bool> verdicts_;
};

// Only a category can tell the copies of a node apart, and only a parameter's.
bool IsFirstMatchingCopy(const ScopeTree& tree, TreeId leaf, const Query& query) {
  const TreeEntry& entry = tree[leaf];
  if (entry.is_first_copy || query.category != Category::kWeight) return entry.is_first_copy;
  const auto copies = tree.CopiesOf(entry.section, entry.node);
  return std::find_if(copies.begin(), copies.end(), [&](const Edge& copy) {
           return tree.IsIn(Category::kWeight, copy.node);
         })->node == leaf;
}

}  // namespace

Result<std::vector<TreeId>> Search(const ScopeTree& tree, const Query& query) {
  StackFilter stacks(query, DL_TRY(Pattern::Compile(query.source, query)));
  std::vector<TreeId> leaves = DL_TRY(Pattern::Compile(query.text, query)).MatchNames(tree);
  std::erase_if(leaves, [&](TreeId leaf) {
    if (!query.type.empty() && !EqualsIgnoringCase(tree.NodeOf(leaf).type, query.type)) return true;
    if (query.category && !tree.IsIn(*query.category, leaf)) return true;
    if (!query.every_copy && !IsFirstMatchingCopy(tree, leaf, query)) return true;
    return !stacks.Accepts(tree, leaf);
  });
  return leaves;
}

}  // namespace dumplens::graph
