#include "core/graph/scope_tree.h"

#include <gtest/gtest.h>

#include "core/graph/creation_order.h"
#include "core/graph/scope_view.h"
#include "core/graph/walks.h"
#include "tests/core/graph/sample_graphs.h"

namespace dumplens::graph {
namespace {

Texts Numbered(std::string_view prefix, size_t count) {
  Texts names;
  for (size_t at = 0; at < count; ++at) names.push_back(fmt::format("{}{}", prefix, at));
  return names;
}

void ExpectEveryPathLeadsBack(const ScopeTree& tree) {
  for (TreeId id = 0; id < tree.entries().size(); ++id) {
    EXPECT_EQ(tree.FindPath(tree.Path(id)), id) << tree.Path(id);
  }
}

TEST(ScopeTree, CopiesAParameterIntoEachScopeThatUsesIt) {
  const ScopeTree tree = TreeOf(TrainingGraph());
  const std::vector<TreeId> copies = tree.FindLeaves("fc.weight");
  ASSERT_EQ(PathsOf(tree, copies),
            (Texts{"Default/fc-Dense/fc.weight", "Default/optimizer-Momentum/fc.weight"}));
  EXPECT_TRUE(tree.IsIn(Category::kWeight, copies[0]));
  EXPECT_FALSE(tree.IsIn(Category::kWeight, copies[1]));
  EXPECT_EQ(PathsOf(tree, tree.FindLeaves("unused")), Texts{"Parameters/unused"});
  ExpectEveryPathLeadsBack(tree);
}

TEST(ScopeTree, AggregatesFiveOfAType) {
  Texts names = Numbered("A/Add-op", 4);
  for (const char* scope : {"B/Add-op", "C/Add-op"}) {
    for (const std::string& name : Numbered(scope, 5)) names.push_back(name);
  }
  const ScopeTree tree = TreeOf(ChainGraph(names));
  EXPECT_TRUE(tree.FindPath("A/Add-op3"));
  EXPECT_TRUE(tree.FindPath("B/Add[5]_0/Add-op0"));
  EXPECT_EQ(PathsOf(tree, tree.FindLeaves("C/Add-op4")), Texts{"C/Add[5]_1/Add-op4"});
}

TEST(ScopeTree, GivesClashingNamesPathsOfTheirOwn) {
  const ScopeTree tree =
      TreeOf(ChainGraph({"A/b", "A/b/c", "A//d", "/A/d", "B/", "<img src=\"\">"}));
  EXPECT_EQ(PathsOf(tree, tree.FindLeaves("A/b")), Texts{"A/(b)"});
  EXPECT_EQ(tree.LeafCount(tree.Subtree(kRoot)), 6u);
  ExpectEveryPathLeadsBack(tree);
}

TEST(ScopeTree, PutsSeveralGraphsUnderTheirNames) {
  const ScopeTree tree({{"g0", 0, TrainingGraph(), {}}, {"g1", 1, TrainingGraph(), {}}});
  EXPECT_EQ(PathsOf(tree, tree.FindLeaves("Default/ReLUV2-op1")),
            (Texts{"g0/Default/ReLUV2-op1", "g1/Default/ReLUV2-op1"}));
  EXPECT_EQ(tree.FindPath("Default", tree.TopOf(1)), tree.FindPath("g1/Default"));
  ExpectEveryPathLeadsBack(tree);
}

TEST(ScopeTree, NumbersGraphsThatShareAName) {
  const ScopeTree tree(std::vector<Section>(4, {"g", 0, ChainGraph({"a"}), {}}));
  EXPECT_EQ(PathsOf(tree, tree.FindLeaves("a")), (Texts{"g/a", "(g)/a", "(g)#1/a", "(g)#2/a"}));
  ExpectEveryPathLeadsBack(tree);
}

TEST(ScopeTree, IsMadeFromNamesAlone) {
  const std::vector<Node> loose = {
      {NodeKind::kOperator, "Default_net-_Wrap__backbone-Net_max_pool-Pool_MaxPool-op3", "MaxPool"},
      {NodeKind::kOperator, "Default--fc_1-Dense--MatMul-op4", "MatMul"},
      {NodeKind::kOperator, "Conv2D-op5", "Conv2D"},
      {NodeKind::kParameter, "layers.0.weight", "Parameter"}};
  const ScopeTree tree({{"graph_0", 0, nullptr, loose}});
  Texts paths;
  for (const Node& node : loose) paths.push_back(tree.Path(tree.FindLeaves(node.name).at(0)));
  EXPECT_EQ(paths, (Texts{"Default/net-_Wrap/_backbone-Net/max_pool-Pool/MaxPool-op3",
                          "Default/fc_1-Dense/MatMul-op4", "Conv2D-op5",
                          "Parameters/layers/0/layers.0.weight"}));
}

TEST(ScopeTree, NeedsNoStackForDeepScopesOrLongChains) {
  Texts names = Numbered("Default/Add-op", 20'000);
  for (int depth = 0; depth < 20'000; ++depth) names.back() += "/x";
  const ScopeTree tree = TreeOf(ChainGraph(names));
  const TreeId last = tree.FindLeaves(names.back()).at(0);
  EXPECT_EQ(tree.Path(last), names.back());
  EXPECT_EQ(History(tree, last, UINT32_MAX).size(), names.size());
  EXPECT_EQ(CreationOrder(tree).BreadthFirst().back(), last);
}

TEST(ScopeView, BundlesTheEdgesBetweenChildren) {
  const ScopeTree tree = TreeOf(TrainingGraph());
  const std::vector<Item> children = ChildrenOf(tree, {*tree.FindPath("Default")});
  const Wiring wiring = WiringOf(tree, children);
  Texts edges;
  for (const Bundle& bundle : wiring.bundles) {
    edges.push_back(LabelOf(tree, children[bundle.from]) + (bundle.is_control ? " .. " : " -> ") +
                    LabelOf(tree, children[bundle.to]));
  }
  EXPECT_EQ(edges, (Texts{"fc-Dense -> ReLUV2-op1", "ReLUV2-op1 -> TupleGetItem-op2",
                          "cst1 -> TupleGetItem-op2", "fc-Dense .. optimizer-Momentum"}));
  EXPECT_EQ(wiring.outer_outputs, (std::vector<uint32_t>{0, 0, 0, 2, 0}));
  EXPECT_EQ(wiring.outer_inputs, (std::vector<uint32_t>{0, 0, 0, 0, 1}));
}

TEST(ScopeView, OpensALargeScopeRangeByRange) {
  const ScopeTree tree = TreeOf(ChainGraph(Numbered("Add-op", 30'150)));
  const Item leaf{tree.FindLeaves("Add-op10250").at(0)};
  Texts opened;
  Item parent;
  for (const Item ancestor : AncestorsOf(tree, leaf)) {
    const std::vector<Item> shown = ChildrenOf(tree, parent);
    opened.push_back(PathOf(tree, ancestor));
    EXPECT_LE(shown.size(), kMaxShownChildren);
    EXPECT_EQ(std::count_if(shown.begin(), shown.end(),
                            [&](Item item) { return PathOf(tree, item) == opened.back(); }),
              1);
    parent = FindItem(tree, opened.back()).value();
  }
  EXPECT_EQ(opened,
            (Texts{"Add[30150]_0", "Add[30150]_0/[10001-20000]", "Add[30150]_0/[10201-10300]"}));
  EXPECT_EQ(ChildrenOf(tree, parent)[50].id, leaf.id);
  EXPECT_FALSE(FindItem(tree, "Add[30150]_0/[30100-30151]"));
}

TEST(Walks, LookThroughTuplesToTheSlot) {
  const ScopeTree tree = TreeOf(TrainingGraph());
  const TreeId relu = *tree.FindPath("Default/ReLUV2-op1");
  const Port origin = Origin(tree, *tree.FindPath("Default/TupleGetItem-op2"));
  EXPECT_EQ(origin.leaf, relu);
  EXPECT_EQ(origin.slot, 1u);
  EXPECT_TRUE(Readers(tree, {relu, 0}).empty());
  EXPECT_EQ(tree.Path(Readers(tree, {relu, 1}).at(0).leaf), "Gradients/Default/Mul-op3");
  EXPECT_EQ(Readers(tree, {tree.FindLeaves("fc.weight")[0], 0}).size(), 2u);
}

TEST(Walks, FollowHistoryToADepth) {
  const ScopeTree tree = TreeOf(TrainingGraph());
  const TreeId relu = *tree.FindPath("Default/ReLUV2-op1");
  EXPECT_EQ(History(tree, relu, 0).size(), 1u);
  EXPECT_EQ(History(tree, relu, 1).size(), 2u);
  EXPECT_EQ(tree.Path(History(tree, relu, 2).back().leaf), "Default/fc-Dense/fc.weight");
}

TEST(Walks, VisitEveryLeafOnceBreadthFirst) {
  const ScopeTree tree = TreeOf(TrainingGraph());
  const BreadthFirstWalk walk(tree);
  Texts labels;
  std::optional<TreeId> previous;
  while (const auto leaf = walk.After(previous)) {
    EXPECT_EQ(walk.Before(leaf), previous);
    labels.emplace_back(tree[*leaf].label);
    previous = leaf;
  }
  EXPECT_EQ(labels, (Texts{"MatMul-op0", "x", "fc.weight", "ReLUV2-op1", "ApplyMomentum-op4",
                           "TupleGetItem-op2", "Mul-op3", "fc.weight", "moments.fc.weight", "cst1",
                           "unused"}));
}

}  // namespace
}  // namespace dumplens::graph
