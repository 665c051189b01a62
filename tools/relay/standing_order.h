#pragma once

#include <optional>
#include <string>

#include "proto/live/relay.pb.h"

namespace dumplens::relay {

// "Run ten steps" or "run to that node". A job stops after every step, so the relay repeats the
// command for it, whether or not a page is attached.
class StandingOrder {
 public:
  StandingOrder(envelope::Run run, int32_t step) : run_(std::move(run)), first_step_(step) {}

  struct Command {
    std::string reply;
    bool moves;  // False for a recheck.
  };
  Command Next();

  // Whether the order is spent, now that the job has stopped here.
  bool IsDone(const envelope::Status& position, bool hit) const;

 private:
  envelope::Run run_;
  int32_t first_step_;
  bool moved_ = false;
};

}  // namespace dumplens::relay
