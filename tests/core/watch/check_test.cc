#include "tests/core/watch/small_session.h"

namespace dumplens {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class CheckTest : public SmallSession {
 protected:
  Json Check(std::string_view condition, std::string_view more = "") {
    return Ask("check",
               fmt::format(R"({{"watchpoints": [{{"condition": {}}}] {}}})", condition, more));
  }
};

TEST_F(CheckTest, UpdateRatioIsARatioOfMeansAgainstTheNearestEarlierStep) {
  Add(2, "fc.weight", {1, -2, 3});
  Add(7, "fc.weight", {1.5, -2, 2});
  Json reply = Check(R"("weight_change_too_large")");
  ASSERT_THAT(Places(reply["hits"]), ElementsAre("7 fc.weight"));
  EXPECT_DOUBLE_EQ(reply["hits"][0]["params"][0]["actual_value"], 0.5 / (2 + 1e-9));
  EXPECT_EQ(reply["hits"][0]["previous_step"], 2);
  ASSERT_THAT(Places(reply["unchecked"]), ElementsAre("2 fc.weight"));
  EXPECT_EQ(reply["unchecked"][0]["error_code"], 4);
}

TEST_F(CheckTest, ChangingAThresholdReadsNoTensorAgain) {
  Add(0, "fc.weight", {1, -2, 3});
  Add(1, "fc.weight", {1.5, -2, 2});
  Add(1, "Default/ReLU-op1", {0, 0, 0, 4});
  Ask("scan");
  source_->opened = 0;
  EXPECT_THAT(Check(R"({"id": 15, "params": {"max_gt": 2.5}})")["hits"], testing::SizeIs(2));
  EXPECT_THAT(Check(R"({"id": 15, "params": {"max_gt": 3}})")["hits"], testing::SizeIs(1));
  EXPECT_THAT(Check(R"({"id": "weight_not_changed", "params": {"rtol": 0.6}})")["hits"],
              testing::SizeIs(1));
  Ask("check");
  EXPECT_EQ(source_->opened, 0);
}

TEST_F(CheckTest, ARangeIsCountedOnceAndIncludesItsEnds) {
  Add(0, "Default/Add-op1", {1, 2, 3, 4});
  Ask("scan");
  source_->opened = 0;
  for (const int threshold : {10, 49}) {
    Json reply = Check(fmt::format(
        R"({{"id": 21, "params": {{"range_percentage_gt": {}, "range_start_inclusive": 2, "range_end_inclusive": 3}}}})",
        threshold));
    EXPECT_EQ(reply["hits"][0]["params"][1]["actual_value"], 50);
  }
  EXPECT_EQ(source_->opened, 1);
}

TEST_F(CheckTest, StatisticsAloneAnswerWhatTheyRecorded) {
  Summary summary{.count = 4, .min = -1.0, .max = 9.0, .mean = 2};
  builder_.AddTensor({.run = {"Net"}, .name = "Add-op1", .type = "Add"},
                     {.dtype = DType::kF32, .shape = {4}, .summary = summary});
  EXPECT_THAT(Check(R"({"id": 15, "params": {"max_gt": 5, "abs_mean_gt": 1}})")["hits"],
              testing::SizeIs(1));
  Json reply = Check(R"({"id": 15, "params": {"max_gt": 50, "abs_mean_gt": 1}})");
  EXPECT_THAT(reply["hits"], IsEmpty());
  EXPECT_EQ(reply["unchecked"][0]["error_code"], 32);
}

TEST_F(CheckTest, AnEmptyTensorIsListedOnlyOnRequest) {
  Add(0, "Default/Add-op1", {});
  Json reply = Check(R"("tensor_all_zero")");
  EXPECT_THAT(reply["hits"], IsEmpty());
  EXPECT_THAT(reply["unchecked"], IsEmpty());
  EXPECT_EQ(
      Check(R"("tensor_all_zero")", R"(, "error_on_no_value": true)")["unchecked"][0]["error_code"],
      32);
}

TEST_F(CheckTest, WithoutOverflowRecordsNothingCountsAsChecked) {
  Add(0, "Default/Add-op1", {1});
  Json reply = Check(R"("operator_overflow")");
  EXPECT_EQ(reply["watchpoints"][0]["checked"], 0);
  EXPECT_THAT(reply["notes"][0], HasSubstr("no overflow records"));
}

TEST_F(CheckTest, TheRecommendedSetLeavesOutWhatHasNoNodesOrNoDevice) {
  builder_.rank(0).info.device_target = "GPU";
  Add(0, "Default/Tanh-op1", {1, -1});
  Json reply = Ask("check");
  std::vector<std::string> names;
  for (const Json& watchpoint : reply["watchpoints"]) names.push_back(watchpoint["name"]);
  EXPECT_THAT(names, ElementsAre("recommend_tensor_overflow_watchpoint",
                                 "recommend_tensor_all_zero_watchpoint",
                                 "recommend_tanh_activation_range_watchpoint"));
  EXPECT_THAT(Places(reply["hits"]), ElementsAre("0 Default/Tanh-op1"));
}

TEST_F(CheckTest, HitsComeByNodeAPageAtATime) {
  for (int op = 0; op < 5; ++op) Add(0, fmt::format("Default/Op{0}-op{0}", op), {kNaN});
  Add(1, "Default/Op0-op0", {0});
  Ask("watchpoints.add", R"({"condition": "nan"})");
  Ask("watchpoints.add", R"({"condition": "tensor_overflow"})");
  Ask("watchpoints.add", R"({"condition": "tensor_all_zero"})");
  Json page = Ask("hits", R"({"step": 0, "limit": 2, "focus": "Default/Op3-op3"})");
  EXPECT_EQ(page["total"], 5);
  EXPECT_EQ(page["offset"], 2);
  EXPECT_THAT(Places(page["nodes"]), ElementsAre("0 Default/Op2-op2", "0 Default/Op3-op3"));
  EXPECT_THAT(page["nodes"][0]["hits"], testing::SizeIs(2));
  EXPECT_EQ(Ask("hits", R"({"watchpoint": 3, "unchecked": true})")["total"], 5);
  EXPECT_EQ(
      Ask("hits.counts")["steps"],
      Json::parse(
          R"([{"step": 0, "hits": 10, "unchecked": 5}, {"step": 1, "hits": 1, "unchecked": 0}])"));
}

}  // namespace
}  // namespace dumplens
