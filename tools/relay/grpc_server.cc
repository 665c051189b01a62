#include "tools/relay/grpc_server.h"

#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <grpcpp/server_posix.h>

#include <charconv>
#include <chrono>
#include <map>
#include <stdexcept>
#include <utility>
#include <vector>

#include "tools/relay/hand_over.h"

namespace dumplens::relay {
namespace {

std::optional<Method> MethodAt(const std::string& path) {
  static const std::map<std::string, Method> kMethods = {
      {"/debugger.EventListener/SendMetadata", Method::kSendMetadata},
      {"/debugger.EventListener/SendGraph", Method::kSendGraph},
      {"/debugger.EventListener/SendMultiGraphs", Method::kSendGraph},
      {"/debugger.EventListener/WaitCMD", Method::kWaitCommand},
      {"/debugger.EventListener/SendTensors", Method::kSendTensors},
      {"/debugger.EventListener/SendTensorBase", Method::kSendTensorBase},
      {"/debugger.EventListener/SendTensorStats", Method::kSendTensorStats},
      {"/debugger.EventListener/SendWatchpointHits", Method::kSendHits},
      {"/debugger.EventListener/SendHeartbeat", Method::kSendHeartbeat},
  };
  const auto found = kMethods.find(path);
  return found == kMethods.end() ? std::nullopt : std::optional(found->second);
}

// gRPC names the peer of an adopted socket "fd:12".
int DescriptorOf(std::string_view peer) {
  peer.remove_prefix(peer.find(':') + 1);
  int descriptor = -1;
  std::from_chars(peer.data(), peer.data() + peer.size(), descriptor);
  return descriptor;
}

std::string Flatten(const grpc::ByteBuffer& buffer) {
  std::vector<grpc::Slice> slices;
  std::string bytes;
  if (!buffer.Dump(&slices).ok()) return bytes;
  bytes.reserve(buffer.Length());
  for (const grpc::Slice& slice : slices) {
    bytes.append(reinterpret_cast<const char*>(slice.begin()), slice.size());
  }
  return bytes;
}

// gRPC's threads only post; everything else happens on the hub's. It owns itself until gRPC is
// done.
class Call final : public JobCall, public grpc::ServerGenericBidiReactor {
 public:
  static Call* Start(Method method, Peer peer, Hub& hub, const Post& post) {
    auto call = std::make_shared<Call>(method, std::move(peer), hub, post);
    call->self_ = call;
    call->ReadNext();
    return call.get();
  }

  Call(Method method, Peer peer, Hub& hub, const Post& post)
      : JobCall(method, std::move(peer)), hub_(hub), post_(post) {}

  void ReadNext() override {
    if (answered_) return;
    HandOver(this);
    StartRead(&incoming_);
  }

  void Answer(std::string reply) override {
    if (std::exchange(answered_, true)) return;
    const grpc::Slice slice(reply);
    outgoing_ = grpc::ByteBuffer(&slice, 1);
    HandOver(this);
    StartWriteAndFinish(&outgoing_, grpc::WriteOptions(), grpc::Status::OK);
  }

 private:
  void OnReadDone(bool has_message) override {
    const Turn turn(this);
    if (!has_message) return post_([call = self_] { call->hub_.OnEnd(call); });
    std::string message = Flatten(incoming_);
    incoming_.Clear();
    post_([call = self_, message = std::move(message)]() mutable {
      if (!call->answered_) call->hub_.OnMessage(call, std::move(message));
    });
  }

  void OnCancel() override {
    const Turn turn(this);
    post_([call = self_] { call->hub_.OnCancel(call); });
  }

  void OnDone() override {
    TakeOver(this);
    const std::shared_ptr<Call> last = std::move(self_);
  }

  Hub& hub_;
  const Post& post_;
  std::shared_ptr<Call> self_;
  grpc::ByteBuffer incoming_, outgoing_;
  bool answered_ = false;
};

class Service final : public grpc::CallbackGenericService {
 public:
  Service(JobPort& port, Hub& hub, Post post) : port_(port), hub_(hub), post_(std::move(post)) {}

  JobPort& port() { return port_; }
  void OnOpen(uint64_t connection) {
    post_([this, connection] { hub_.OnConnect(connection); });
  }
  void OnClose(uint64_t connection) {
    post_([this, connection] { hub_.OnDisconnect(connection); });
  }

 private:
  grpc::ServerGenericBidiReactor* CreateReactor(
      grpc::GenericCallbackServerContext* context) override {
    const std::optional<Method> method = MethodAt(context->method());
    if (!method) return CallbackGenericService::CreateReactor(context);  // UNIMPLEMENTED
    return Call::Start(*method, port_.PeerOf(DescriptorOf(context->peer())), hub_, post_);
  }

  JobPort& port_;
  Hub& hub_;
  Post post_;
};

}  // namespace

struct GrpcServer::Parts {
  Service service;
  std::unique_ptr<grpc::Server> server;
};

GrpcServer::GrpcServer(JobPort& port, Hub& hub, Post post)
    : parts_(new Parts{.service{port, hub, std::move(post)}}) {
  grpc::ServerBuilder builder;
  builder.RegisterCallbackGenericService(&parts_->service);
  // Left to tune its window, gRPC would buffer a whole tensor for a slow page.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, static_cast<int>(8 * kMiB));
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_FRAME_SIZE, static_cast<int>(4 * kMiB));
  builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, 16);
  parts_->server = builder.BuildAndStart();
  if (!parts_->server) throw std::runtime_error("gRPC did not start");
  const auto adopt = [this](uint64_t connection, int descriptor) {
    parts_->service.OnOpen(connection);
    grpc::AddInsecureChannelFromFd(parts_->server.get(), descriptor);
  };
  port.Start({adopt, [this](uint64_t connection) { parts_->service.OnClose(connection); }});
}

GrpcServer::~GrpcServer() = default;

void GrpcServer::Shutdown() {
  parts_->service.port().Stop();
  parts_->server->Shutdown(std::chrono::system_clock::now());
}

}  // namespace dumplens::relay
