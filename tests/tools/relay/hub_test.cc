#include <gmock/gmock.h>

#include "tests/tools/relay/stage.h"

namespace dumplens::relay {
namespace {

using envelope::Status;
using testing::ElementsAre;
using testing::IsEmpty;

std::string Steps(int64_t count, bool recheck_first = false) {
  envelope::Run run;
  run.set_count(count);
  run.set_recheck_first(recheck_first);
  return run.SerializeAsString();
}

std::string ToNode(const std::string& node) {
  envelope::Run run;
  run.set_by_node(true);
  run.set_count(-1);
  run.set_until_node(node);
  return run.SerializeAsString();
}

std::string Set(int id) {
  wire::EventReply reply;
  reply.mutable_set_cmd()->set_id(id);
  return reply.SerializeAsString();
}

std::string View(uint64_t epoch, bool is_exit = false) {
  wire::EventReply reply;
  reply.mutable_view_cmd()->add_tensors()->set_node_name("x");
  if (is_exit) reply.set_exit(true);
  envelope::View view;
  view.set_epoch(epoch);
  view.set_command(reply.SerializeAsString());
  return view.SerializeAsString();
}

std::string Level(const std::shared_ptr<FakeCall>& call) {
  return call->reply ? call->reply->run_cmd().run_level() : "held";
}

class HubTest : public testing::Test {
 protected:
  void Seconds(int count) {
    for (int second = 0; second < count; ++second) hub.Tick();
  }

  Hub hub{{.command_bytes = 100, .graph_bytes = 2000, .hit_bytes = 1000, .backlog_bytes = 1000}};
  FakeJob job{hub, 1};
};

TEST_F(HubTest, AcceptsAnyVersionAndHoldsTheJobWithNoPage) {
  EXPECT_TRUE(job.Greet()->reply->version_matched());
  const auto wait = job.Wait();
  Seconds(1000);
  EXPECT_FALSE(wait->reply);
  EXPECT_EQ(FakePage(hub).Status().version(), "0.1");
}

TEST_F(HubTest, RunsTheCountedStepsAfterThePageHasGone) {
  const auto first = job.Start();
  FakePage(hub).Say(envelope::RUN, Steps(3));
  EXPECT_EQ(Level(first), "step");
  EXPECT_EQ(Level(job.Wait(0)), "step");
  EXPECT_EQ(Level(job.Wait(1)), "step");
  EXPECT_EQ(Level(job.Wait(2)), "held");
}

TEST_F(HubTest, HitsEndARunAndLastForTheirStep) {
  job.Start();
  FakePage page(hub);
  page.Say(envelope::RUN, Steps(-1));
  for (const char* hit : {"a", "b"}) {
    job.Stream(Method::kSendHits, hit);
    EXPECT_EQ(Level(job.Wait(4)), "held");
    page.Say(envelope::RUN, Steps(1));
  }
  EXPECT_THAT(FakePage(hub).Read(envelope::HIT), ElementsAre("a", "b"));
  job.Wait(5);
  EXPECT_THAT(FakePage(hub).Read(envelope::HIT), IsEmpty());
  EXPECT_EQ(page.Read(envelope::CLEAR_HITS).size(), 1u);
}

TEST_F(HubTest, AHitOfTheFirstRecheckStopsTheRunBehindIt) {
  const auto first = job.Start();
  FakePage page(hub);
  page.Say(envelope::RUN, Steps(1, true));
  EXPECT_EQ(Level(first), "recheck");
  job.Stream(Method::kSendHits, "zero weights");
  EXPECT_EQ(Level(job.Wait()), "held");
  EXPECT_FALSE(page.Status().started());
}

TEST_F(HubTest, RunsToANodeButGivesUpOnOneThatNeverRuns) {
  job.Start();
  FakePage page(hub);
  page.Say(envelope::RUN, ToNode("b"));
  EXPECT_EQ(Level(job.Wait(0, "z")), "node");
  EXPECT_EQ(Level(job.Wait(1, "b")), "held");
  page.Say(envelope::RUN, ToNode("no kernel"));
  EXPECT_EQ(Level(job.Wait(2, "z")), "node");
  EXPECT_EQ(Level(job.Wait(3, "z")), "held");
}

TEST_F(HubTest, PausesAtTheNextStop) {
  job.Start();
  FakePage page(hub);
  page.Say(envelope::RUN, Steps(-1));
  page.Say(envelope::PAUSE);
  EXPECT_EQ(page.Status().phase(), Status::SENDING);
  EXPECT_EQ(Level(job.Wait()), "held");
  EXPECT_EQ(page.Status().phase(), Status::WAITING);
}

TEST_F(HubTest, ALateGraphStopsARunOnlyForAnAttachedPage) {
  job.Start("train");
  FakePage(hub).Say(envelope::RUN, Steps(-1));
  job.Stream(Method::kSendGraph, "eval");
  EXPECT_EQ(Level(job.Wait(1)), "step");
  FakePage page(hub);
  job.Stream(Method::kSendGraph, "predict");
  EXPECT_EQ(Level(job.Wait(2)), "held");
  EXPECT_THAT(page.Read(envelope::GRAPH_CHUNK), ElementsAre("train", "eval", "predict"));
}

TEST_F(HubTest, OnePageSteersUntilAnotherTakesOver) {
  const auto wait = job.Start();
  FakePage first(hub), second(hub);
  first.Say(envelope::SAVE, "mine");
  second.Say(envelope::SAVE, "ignored");
  second.Say(envelope::TERMINATE);
  EXPECT_FALSE(wait->reply);
  EXPECT_EQ(second.Status().steering(), Status::ANOTHER);
  EXPECT_THAT(FakePage(hub).Read(envelope::SAVED), ElementsAre("mine"));
  second.Say(envelope::TAKE_OVER);
  second.Say(envelope::TERMINATE);
  EXPECT_TRUE(wait->reply->exit());
  job.Greet(true);
  job.Die();
  EXPECT_EQ(first.Status().phase(), Status::TERMINATED);
}

TEST_F(HubTest, ASecondJobRunsUnwatchedAndDisplacesNothing) {
  const auto wait = job.Start("first");
  FakeJob guest(hub, 2);
  EXPECT_EQ(Level(guest.Start("second")), "step");
  FakePage page(hub);
  EXPECT_EQ(page.Status().other_jobs(), 1u);
  guest.Greet(true);
  guest.Die();
  EXPECT_FALSE(wait->reply);
  EXPECT_EQ(page.Status().phase(), Status::WAITING);
  EXPECT_THAT(page.Read(envelope::GRAPH_CHUNK), ElementsAre("first"));
}

TEST_F(HubTest, KeepsAFinishedJobUntilTheNextStartsClean) {
  job.Start("first");
  FakePage(hub).Say(envelope::SAVE, "watchpoints");
  job.Greet(true);
  job.Die();
  EXPECT_EQ(FakePage(hub).Status().phase(), Status::FINISHED);
  EXPECT_THAT(FakePage(hub).Read(envelope::GRAPH_CHUNK), ElementsAre("first"));
  FakeJob(hub, 2).Start("second");
  EXPECT_THAT(FakePage(hub).Read(envelope::GRAPH_CHUNK), ElementsAre("second"));
  EXPECT_THAT(FakePage(hub).Read(envelope::SAVED), IsEmpty());
}

TEST_F(HubTest, AJobThatDiesInMidGraphLeavesNoHalfAndStaysDead) {
  job.Greet();
  job.Call(Method::kSendGraph, "half");
  job.Die();
  job.Wait();
  FakePage page(hub);
  EXPECT_EQ(page.Status().phase(), Status::LOST);
  EXPECT_THAT(page.Read(envelope::GRAPH_CHUNK), IsEmpty());
}

TEST_F(HubTest, AJobThatReconnectsGetsTheCommandThatMayHaveBeenLost) {
  job.Start();
  FakePage page(hub);
  page.Say(envelope::COMMAND, Set(7));
  job.Die();
  EXPECT_EQ(FakeJob(hub, 2).Wait()->reply->set_cmd().id(), 7);
  EXPECT_EQ(page.Status().phase(), Status::WAITING);
}

TEST_F(HubTest, ThreeMissedHeartbeatsMeanLost) {
  wire::Heartbeat beat;
  beat.set_period(5);
  job.Call(Method::kSendHeartbeat, beat.SerializeAsString());
  job.Start();
  FakePage(hub).Say(envelope::RUN, Steps(1));
  Seconds(15);
  EXPECT_EQ(FakePage(hub).Status().phase(), Status::RUNNING);
  Seconds(2);
  EXPECT_EQ(FakePage(hub).Status().phase(), Status::LOST);
  EXPECT_EQ(Level(job.Wait()), "held");
  EXPECT_EQ(FakePage(hub).Status().phase(), Status::WAITING);
}

TEST_F(HubTest, OnlyTheAskerGetsATensorAndASlowOneHoldsItBack) {
  job.Start();
  FakePage asker(hub), other(hub);
  asker.Say(envelope::VIEW, View(0));
  const auto stream = job.Call(Method::kSendTensors, std::string(2000, 'x'));
  EXPECT_EQ(stream->reads, 0);
  EXPECT_EQ(asker.Read(envelope::TENSOR_CHUNK).size(), 1u);
  EXPECT_EQ(stream->reads, 1);
  job.Wait();
  EXPECT_EQ(asker.Read(envelope::VIEW_END).size(), 1u);
  EXPECT_THAT(other.Read(envelope::TENSOR_CHUNK), IsEmpty());
}

TEST_F(HubTest, AStuckPageIsDroppedAndTheJobGoesOn) {
  job.Start();
  FakePage page(hub);
  page.Say(envelope::VIEW, View(0));
  const auto stream = job.Call(Method::kSendTensors, std::string(2000, 'x'));
  Seconds(static_cast<int>(hub.bounds().stall_seconds) + 1);
  EXPECT_TRUE(page.is_closed);
  EXPECT_EQ(stream->reads, 1);
}

TEST_F(HubTest, ASlowPageSkipsStatuses) {
  job.Start();
  FakePage page(hub);
  page.Say(envelope::RUN, Steps(-1));
  for (int step = 0; step < 1000; ++step) job.Wait(step);
  EXPECT_LT(page.backlog_bytes(), 2000u);
  EXPECT_EQ(page.Status().step(), 999);
}

TEST_F(HubTest, DropsAViewOfAnEarlierPause) {
  job.Start();
  FakePage page(hub);
  page.Say(envelope::RUN, Steps(1));
  page.Say(envelope::VIEW, View(0));
  EXPECT_FALSE(job.Wait()->reply);
}

TEST_F(HubTest, BoundsWhatItKeeps) {
  job.Start(std::string(1000, 'a'));
  job.Stream(Method::kSendGraph, std::string(1000, 'b'));
  for (int hit = 0; hit < 100; ++hit) job.Stream(Method::kSendHits, "hit");
  job.Wait();
  FakePage page(hub);
  EXPECT_THAT(page.Read(envelope::GRAPH_CHUNK), ElementsAre(std::string(1000, 'b')));
  EXPECT_LT(page.Read(envelope::HIT).size(), 10u);
  EXPECT_EQ(page.Read(envelope::HIT).size() + page.Status().dropped_hits(), 100u);
}

TEST_F(HubTest, ABadFrameClosesOnlyItsPage) {
  const auto wait = job.Start();
  FakePage bystander(hub);
  wire::EventReply oversized;
  oversized.mutable_set_cmd()->add_watch_nodes()->set_node_name(std::string(200, 'n'));
  const auto frame = [](int kind, const std::string& payload) {
    return std::string{envelope::VERSION, static_cast<char>(kind)} + payload;
  };
  for (const std::string& bad :
       {std::string(), std::string("\x02\x21"), frame(99, ""), frame(envelope::HIT, ""),
        frame(envelope::RUN, "\xff"), frame(envelope::COMMAND, "\x08\x01"),
        frame(envelope::COMMAND, oversized.SerializeAsString()),
        frame(envelope::VIEW, View(0, true))}) {
    FakePage page(hub);
    hub.OnFrame(page, bad);
    EXPECT_TRUE(page.is_closed) << testing::PrintToString(bad);
  }
  EXPECT_FALSE(bystander.is_closed);
  EXPECT_FALSE(wait->reply);
}

}  // namespace
}  // namespace dumplens::relay
