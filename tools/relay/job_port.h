#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <thread>

#include "tools/relay/job_call.h"

namespace dumplens::relay {

// Accepts the jobs' TCP connections and sees them close. gRPC could do the first but hides the
// second, and a job killed in mid-step has no open call by which to notice its death.
class JobPort {
 public:
  // Throws std::system_error if it cannot listen there. Port 0 lets the system choose.
  JobPort(const std::string& host, unsigned port);
  ~JobPort();

  unsigned port() const { return port_; }

  // These run on the port's own thread.
  struct Handlers {
    std::function<void(uint64_t connection, int descriptor)> adopt;  // Takes over the descriptor.
    std::function<void(uint64_t connection)> on_close;
  };
  void Start(Handlers handlers);
  void Stop();

  // Who is behind a descriptor given to `adopt`. Safe from any thread.
  Peer PeerOf(int descriptor);

 private:
  void Watch();
  void Accept();

  Handlers handlers_;
  int listener_ = -1;
  unsigned port_ = 0;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
  std::map<int, uint64_t> watched_;  // Our own copies of the descriptors, to their connections.
  uint64_t connections_ = 0;

  std::mutex mutex_;
  std::map<int, Peer> peers_;
};

}  // namespace dumplens::relay
