#include "tests/core/watch/small_session.h"

namespace dumplens {
namespace {

using testing::HasSubstr;

class SteppingTest : public SmallSession {
 protected:
  SteppingTest() {
    for (const int64_t step : {10, 11, 20, 21, 22}) {
      Add(step, "Default/Add-op1", {1});
      Add(step, "Default/Log-op2", {step == 20 ? kNaN : 0});
      Add(step, "Default/Mul-op3", {step == 20 ? kNaN : 0});
    }
    Ask("watchpoints.add", R"({"condition": "tensor_overflow"})");
  }

  // "[step, node, hits]" after a control request.
  std::string After(std::string_view params) {
    Json state = Ask("control", params);
    return Json::array({state["step"], state["node"], state["hits"]}).dump();
  }
};

TEST_F(SteppingTest, ContinueStopsAtTheCountAHitOrTheEnd) {
  EXPECT_EQ(Ask("control.state")["step"], nullptr);
  EXPECT_EQ(After(R"({"mode": "continue", "steps": 2})"), "[11,null,0]");
  EXPECT_EQ(After(R"({"mode": "continue", "steps": -1})"), "[20,null,2]");
  EXPECT_EQ(After(R"({"mode": "continue", "steps": 100})"), "[22,null,0]");
  EXPECT_EQ(Ask("control.state")["at_end"], true);
  EXPECT_EQ(After(R"({"mode": "terminate"})"), "[null,null,0]");
  EXPECT_EQ(After(R"({"mode": "continue", "steps": 4, "stop_at_hit": false})"), "[21,null,0]");
}

TEST_F(SteppingTest, ByNodeShowsOnlyWhatHasRun) {
  EXPECT_EQ(After(R"({"mode": "jump", "step": 11})"), "[11,null,0]");
  EXPECT_EQ(After(R"({"mode": "continue", "level": "node"})"), R"([20,"Default/Add-op1",0])");
  EXPECT_EQ(After(R"({"mode": "continue", "node": "Mul-op3"})"), R"([20,"Default/Log-op2",1])");
  EXPECT_EQ(After(R"({"mode": "continue"})"), "[20,null,2]");
  EXPECT_EQ(After(R"({"mode": "continue", "node": "Mul-op3"})"), R"([21,"Default/Mul-op3",0])");
  EXPECT_EQ(After(R"({"mode": "continue", "level": "node"})"), R"([22,"Default/Add-op1",0])");
}

TEST_F(SteppingTest, AnEditOutdatesTheHitsUntilARecheck) {
  Ask("control", R"({"mode": "jump", "step": 20})");
  Ask("watchpoints.add", R"({"condition": "nan"})");
  EXPECT_EQ(Ask("control.state")["outdated"], true);
  EXPECT_EQ(After(R"({"mode": "recheck"})"), "[20,null,4]");
  EXPECT_EQ(Ask("control.state")["outdated"], false);
}

TEST_F(SteppingTest, PauseAndCancellingEndARunBetweenSteps) {
  Ask("scan");
  const Json endless = {{"mode", "continue"}, {"steps", -1}};
  {
    Work work({.slice = std::chrono::milliseconds(0)});
    ASSERT_TRUE(engine().Handle("control", endless, work).suspended);
    EXPECT_EQ(Ask("control.state")["state"], "running");
    EXPECT_THAT(ErrorOf("control", endless), HasSubstr("already running"));
    Ask("control", R"({"mode": "pause"})");
    EXPECT_EQ(engine().Handle("control", endless, work).json["step"], 10);
    ASSERT_TRUE(engine().Handle("control", endless, work).suspended);
  }
  EXPECT_EQ(Ask("control.state")["state"], "waiting");
}

TEST_F(SteppingTest, BadOrdersSayWhatWouldBeValid) {
  EXPECT_THAT(ErrorOf("control", {{"mode", "jump"}, {"step", 12}}), HasSubstr("10, 11, 20"));
  EXPECT_THAT(ErrorOf("control", {{"mode", "continue"}, {"steps", 0}}), HasSubstr("1 or more"));
  EXPECT_THAT(ErrorOf("control", {{"mode", "continue"}, {"node", "nope"}}), HasSubstr("nope"));
  EXPECT_THAT(ErrorOf("control", {{"mode", "pause"}}), HasSubstr("nothing is running"));
}

}  // namespace
}  // namespace dumplens
