#include <fstream>

#include "tests/core/watch/small_session.h"

namespace dumplens {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class WatchpointsTest : public SmallSession {
 protected:
  WatchpointsTest() {
    for (const uint32_t rank : {0, 1}) {
      Add(0, "Default/net/ReLU-op1", {-3}, rank, Io::kInput);
      Add(0, "Default/net/ReLU-op1", {6}, rank);
      Add(0, "Default/net/Add-op2", {7}, rank);
      Add(0, "Default/network/Mul-op3", {8}, rank);
      Add(0, "fc.weight", {9}, rank);
    }
  }

  void WatchLarge(std::string_view nodes) {
    Ask("watchpoints.add",
        fmt::format(
            R"({{"condition": {{"id": "max_gt", "params": {{"param": 0}}}}, "watch_nodes": {}}})",
            nodes));
  }
  std::vector<std::string> HitsOnRank0() { return Places(Ask("check", R"({"rank": 0})")["hits"]); }
  Json MarkOfTop() {
    for (const Json& child : Json(Ask("graph.scope", R"({"watchpoint": 1})")["children"])) {
      if (child["path"] == "Default") return child["marks"]["watched"];
    }
    return nullptr;
  }
};

TEST_F(WatchpointsTest, AScopeEndsAtASlash) {
  WatchLarge(R"(["Default/net"])");
  EXPECT_THAT(HitsOnRank0(), ElementsAre("0 Default/net/ReLU-op1", "0 Default/net/Add-op2"));
}

TEST_F(WatchpointsTest, EditsChangeTheHitsAndTheMarks) {
  WatchLarge(R"(["Default"])");
  EXPECT_EQ(MarkOfTop(), "all");
  Ask("watchpoints.nodes", R"({"id": 1, "watched": false, "nodes": ["Default/net"]})");
  EXPECT_EQ(MarkOfTop(), "some");
  Ask("watchpoints.nodes",
      R"({"id": 1, "nodes": ["Default/net"], "search": {"text": "add|weight", "regex": true}})");
  EXPECT_THAT(HitsOnRank0(), ElementsAre("0 Default/net/Add-op2", "0 Default/network/Mul-op3"));
  Ask("watchpoints.nodes", R"({"id": 1, "watched": false})");
  EXPECT_EQ(MarkOfTop(), "none");
}

TEST_F(WatchpointsTest, ANodeOfAnotherKindCountsOnlyIfItIsNamed) {
  Ask("watchpoints.add", R"({"condition": {"id": "weight_too_large", "params": {"max_gt": 0}},
                             "watch_nodes": ["", "Default/net", "Mul-op3"]})");
  EXPECT_THAT(HitsOnRank0(), ElementsAre("0 Default/network/Mul-op3", "0 fc.weight"));
}

TEST_F(WatchpointsTest, UpdateKeepsTheNodesAndIdsAreNotReused) {
  WatchLarge(R"(["Default/net"])");
  Ask("watchpoints.update", R"({"id": 1, "condition": {"id": 3, "params": {"param": 6.5}}})");
  EXPECT_THAT(HitsOnRank0(), ElementsAre("0 Default/net/Add-op2"));
  EXPECT_EQ(Ask("watchpoints.add", R"({"condition": "nan", "watch_point_id": 1})")["watch_nodes"],
            Json({"Default/net"}));
  Ask("watchpoints.remove", R"({"id": 2})");
  EXPECT_THAT(Ask("watchpoints.remove")["watchpoints"], testing::IsEmpty());
  EXPECT_EQ(Ask("watchpoints.add", R"({"condition": "nan"})")["id"], 3);
}

TEST_F(WatchpointsTest, AWatchFileOfVersion1IsReadAndWrittenBack) {
  const Json file = Json::parse(std::ifstream("tests/fixtures/watch/version1.json"));
  ASSERT_FALSE(Send("watchpoints.import", {{"watch", file}}).failed());
  EXPECT_EQ(Ask("watchpoints.export"), file);
  std::vector<std::string> found;
  for (const Json& hit : Json(Ask("check")["hits"])) {
    found.push_back(Json({hit["watchpoint"], hit["rank"], hit["io"]}).dump());
  }
  EXPECT_THAT(found, ElementsAre(R"([7,0,"input"])", R"([4,0,"output"])", R"([4,1,"output"])"));
}

TEST_F(WatchpointsTest, AWatchFileMayBeUtf16WithComments) {
  Bytes utf16 = {0xff, 0xfe};
  for (const char c : std::string_view("// Mine\r\n[{\"condition\": {\"id\": \"MAX_GT\", "
                                       "\"params\": {\"param\": \" 8.5\"}}}]")) {
    utf16.insert(utf16.end(), {static_cast<uint8_t>(c), 0});
  }
  EXPECT_THAT(Places(Send("check", {{"rank", 0}}, utf16).json["hits"]), ElementsAre("0 fc.weight"));
}

TEST_F(WatchpointsTest, ABadEntryIsNamedAndChangesNothing) {
  WatchLarge("[]");
  const Json before = Ask("watchpoints.list");
  const std::vector<std::pair<std::string, std::string>> cases = {
      {R"("condition": "tensor_too_big")", R"("tensor_too_big"; use activation_range, )"},
      {R"("condition": 22)", "a number from 0 to 21"},
      {R"("condition": "tensor_too_large")", "needs a threshold: one of abs_mean_gt"},
      {R"("condition": {"id": 15, "params": {"max_lt": 1}})",
       R"("max_lt"; tensor_too_large takes abs_mean_gt)"},
      {R"("condition": {"id": 15, "params": {"max_gt": "1,5"}})",
       R"(max_gt must be a number, not "1,5")"},
      {R"("condition": {"id": 15, "params": {"max_gt": "inf"}})", "must be a finite number"},
      {R"("condition": {"id": 17, "params": {"zero_percentage_ge": 101}})", "from 0 to 100"},
      {R"("condition": {"id": 21, "params": {"range_percentage_lt": 1}})",
       "needs both range_start"},
      {R"("condition": {"id": 21, "params": {"max_min_gt": 1, "range_start_inclusive": 2, "range_end_inclusive": 1}})",
       "must not be above"},
      {R"("condition": "nan", "watch_node": ["Default"])",
       R"("watch_node" in a watchpoint; the keys are)"},
      {R"("condition": "nan", "watch_nodes": ["Default/nope"])", "Default/nope"},
      {R"("condition": "nan", "watch_nodes": [{"ranks": [5]}])", "no rank 5; it has: 0, 1"},
      {R"("condition": "nan", "watch_nodes": [{"io": "both"}])", "input or output"},
      {R"("condition": "nan", "id": 8)", "id 8 is taken"},
      {R"("condition": "nan",)", "line 1"},
  };
  for (const auto& [entry, message] : cases) {
    const std::string text = fmt::format(R"([{{"id": 8, "condition": "inf"}}, {{{}}}])", entry);
    EXPECT_THAT(ErrorOf("watchpoints.import", {{"watch", text}, {"replace", true}}),
                HasSubstr(message));
  }
  EXPECT_THAT(ErrorOf("check", {{"watch", R"({"version": 2, "watchpoints": []})"}}),
              HasSubstr("version 2"));
  EXPECT_THAT(ErrorOf("watchpoints.remove", {{"id", 9}}), HasSubstr("the ids are 1"));
  EXPECT_EQ(Ask("watchpoints.list"), before);
}

TEST_F(WatchpointsTest, TheCatalogueOffers17ConditionsWithAdvice) {
  int offered = 0;
  for (const Json& condition : Json(Ask("conditions")["conditions"])) {
    if (condition["offered"] == true && !condition["advice"].get<std::string>().empty()) ++offered;
  }
  EXPECT_EQ(offered, 17);
}

}  // namespace
}  // namespace dumplens
