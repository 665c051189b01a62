#pragma once

#include <cstdint>
#include <memory>
#include <string>

namespace dumplens::relay {

enum class Method : uint8_t {
  kSendMetadata,
  kSendGraph,  // SendMultiGraphs too.
  kWaitCommand,
  kSendTensors,
  kSendTensorBase,
  kSendTensorStats,
  kSendHits,
  kSendHeartbeat,
};

// No call carries a session id, so a job is known by its TCP connection.
struct Peer {
  uint64_t connection = 0;
  std::string address;
};

// One gRPC call from a job. Its first message is read unasked.
class JobCall {
 public:
  JobCall(Method method, Peer peer) : method_(method), peer_(std::move(peer)) {}
  virtual ~JobCall() = default;

  Method method() const { return method_; }
  const Peer& peer() const { return peer_; }

  // Hub::OnMessage or Hub::OnEnd follows, unless the call has been answered.
  virtual void ReadNext() = 0;
  // Takes a serialised EventReply; an empty one is a plain OK. Only the first answer counts.
  virtual void Answer(std::string reply) = 0;

 private:
  Method method_;
  Peer peer_;
};

using CallPtr = std::shared_ptr<JobCall>;

}  // namespace dumplens::relay
