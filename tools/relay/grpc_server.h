#pragma once

#include <functional>
#include <memory>

#include "tools/relay/hub.h"
#include "tools/relay/job_port.h"

namespace dumplens::relay {

// Runs a task on the hub's thread, from any other.
using Post = std::function<void(std::function<void()>)>;

// Serves `debugger.EventListener` on the port's connections. It handles messages as bytes.
class GrpcServer {
 public:
  GrpcServer(JobPort& port, Hub& hub, Post post);
  ~GrpcServer();

  // Cancels the open calls. The hub's thread must keep running until it returns.
  void Shutdown();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace dumplens::relay
