#include "core/graph/search.h"

#include <gtest/gtest.h>

#include <random>
#include <set>

#include "core/base/text.h"
#include "tests/core/graph/sample_graphs.h"

namespace dumplens::graph {
namespace {

Texts Found(const Query& query) {
  const ScopeTree tree = TreeOf(TrainingGraph());
  const std::vector<TreeId> leaves = Search(tree, query).value();
  Texts labels;
  for (const TreeId leaf : leaves) labels.emplace_back(tree[leaf].label);
  return labels;
}

TEST(Search, FiltersByEachPartOfAQuery) {
  EXPECT_EQ(Found({.text = "DENSE/mat"}), Texts{"MatMul-op0"});
  EXPECT_EQ(Found({.text = "mul", .is_case_sensitive = true}), Texts{});
  EXPECT_EQ(Found({.text = "^default/.*op[12]$", .is_regex = true}),
            (Texts{"ReLUV2-op1", "TupleGetItem-op2"}));
  EXPECT_EQ(Found({.category = Category::kWeight}), Texts{"fc.weight"});
  EXPECT_EQ(Found({.category = Category::kGradient}), Texts{"Mul-op3"});
  EXPECT_EQ(Found({.category = Category::kActivation}), Texts{"ReLUV2-op1"});
  EXPECT_EQ(Found({.type = "mul"}), Texts{"Mul-op3"});
  EXPECT_EQ(Found({.source = "net.py:13"}), Texts{"ReLUV2-op1"});
  EXPECT_EQ(Found({.file = "net.py", .line = 12}), (Texts{"MatMul-op0", "Mul-op3"}));
}

TEST(Search, ListsAParameterOnceUnlessAskedForItsCopies) {
  EXPECT_EQ(Found({.text = "fc.w"}).size(), 2u);
  EXPECT_EQ(Found({.text = "fc.w", .every_copy = true}).size(), 3u);
}

TEST(Search, NamesABadExpression) {
  const auto found = Search(TreeOf(TrainingGraph()), {.text = "(a", .is_regex = true});
  ASSERT_FALSE(found);
  EXPECT_NE(found.error().message.find("'(a'"), std::string::npos);
}

// The search reads labels, not names, so aggregations, clashes and empty scopes must not show.
TEST(Search, AgreesWithASubstringTestOnRandomNames) {
  std::mt19937 random(7);
  const auto random_text = [&](size_t length) {
    std::string text;
    while (text.size() < length) text += "aAb/"[random() % 4];
    return text;
  };
  std::set<std::string> names;
  while (names.size() < 400) names.insert(random_text(1 + random() % 9));
  const ScopeTree tree = TreeOf(ChainGraph({names.begin(), names.end()}));

  for (int round = 0; round < 200; ++round) {
    const std::string text = random_text(1 + random() % 5);
    std::set<std::string> expected = names;
    std::erase_if(expected,
                  [&](const auto& name) { return Lower(name).find(Lower(text)) == name.npos; });
    const std::vector<TreeId> leaves = Search(tree, {.text = text}).value();
    std::set<std::string> found;
    for (const TreeId leaf : leaves) found.emplace(tree.NodeOf(leaf).name);
    ASSERT_EQ(found, expected) << text;
  }
}

}  // namespace
}  // namespace dumplens::graph
