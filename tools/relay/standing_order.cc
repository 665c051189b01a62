#include "tools/relay/standing_order.h"

#include "proto/live/debugger.pb.h"

namespace dumplens::relay {

StandingOrder::Command StandingOrder::Next() {
  wire::EventReply reply;
  wire::RunCommand& command = *reply.mutable_run_cmd();
  if (run_.recheck_first()) {
    run_.set_recheck_first(false);
    command.set_run_level("recheck");
    return {reply.SerializeAsString(), false};
  }
  if (run_.by_node()) {
    command.set_run_level("node");
    command.set_node_name(run_.until_node());
  } else {
    command.set_run_level("step");
    command.set_run_steps(1);
  }
  if (run_.count() > 0) run_.set_count(run_.count() - 1);
  moved_ = true;
  return {reply.SerializeAsString(), true};
}

bool StandingOrder::IsDone(const envelope::Status& position, bool hit) const {
  if (run_.count() == 0 || (hit && !run_.past_hits())) return true;
  if (run_.until_node().empty() || !moved_) return false;
  // A node that a whole step did not stop at is no kernel: do not chase it to the end of the job.
  return position.node() == run_.until_node() || int64_t{position.step()} - first_step_ >= 2;
}

}  // namespace dumplens::relay
