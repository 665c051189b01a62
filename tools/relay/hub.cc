#include "tools/relay/hub.h"

#include <algorithm>
#include <utility>

namespace dumplens::relay {
namespace {

constexpr size_t kHeaderBytes = 2;
constexpr int64_t kMissedHeartbeats = 3;

std::string FailedReply() {
  wire::EventReply reply;
  reply.set_status(wire::EventReply::FAILED);
  return reply.SerializeAsString();
}

std::string VersionMatchedReply() {
  wire::EventReply reply;
  reply.set_version_matched(true);
  return reply.SerializeAsString();
}

template <class Message>
std::optional<Message> Parsed(std::string_view bytes) {
  Message message;
  if (!message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) return std::nullopt;
  return message;
}

// Bytes that are no command would count as a failure against the job, and a page that only
// watches must not pass off an exit as a view.
wire::EventReply::CommandCase CommandIn(std::string_view bytes) {
  const auto reply = Parsed<wire::EventReply>(bytes);
  const bool is_ok = reply && reply->status() == wire::EventReply::OK;
  return is_ok ? reply->command_case() : wire::EventReply::COMMAND_NOT_SET;
}

bool IsUnary(Method method) {
  return method == Method::kSendMetadata || method == Method::kWaitCommand ||
         method == Method::kSendHeartbeat;
}

}  // namespace

void Hub::OnMessage(const CallPtr& call, std::string message) {
  // The last words of a dead job can be read after its death, and must not bring it back.
  if (!open_.contains(call->peer().connection)) return call->Answer({});
  if (call->peer().connection == connection_) silent_seconds_ = 0;
  if (!IsUnary(call->method())) {
    return IsFromJob(*call) ? job_->OnStreamed(call, std::move(message)) : call->ReadNext();
  }
  if (call->method() == Method::kSendHeartbeat) {
    const auto beat = Parsed<wire::Heartbeat>(message);
    if (beat && beat->period() > 0 && (call->peer().connection == connection_ || !connection_)) {
      heartbeat_seconds_ = beat->period();
    }
    return call->Answer({});
  }
  const auto metadata = Parsed<wire::Metadata>(message);
  if (!metadata) return call->Answer(FailedReply());
  if (call->method() == Method::kSendMetadata) {
    OnMetadata(call, *metadata);
  } else {
    OnWait(call, *metadata);
  }
  Announce();
}

void Hub::OnMetadata(const CallPtr& call, const wire::Metadata& metadata) {
  const uint64_t connection = call->peer().connection;
  if (metadata.training_done()) {
    if (IsFromJob(*call)) job_->OnDone();
    guests_.erase(connection);
  } else if (job_ && job_->is_alive() && connection != connection_) {
    guests_.insert(connection);
  } else if (job_ && job_->is_waiting()) {
    // Two jobs on one connection, whose calls could not be told apart.
    return call->Answer(FailedReply());
  } else {
    StartJob(call->peer(), metadata);
  }
  call->Answer(VersionMatchedReply());
}

void Hub::OnWait(const CallPtr& call, const wire::Metadata& position) {
  const uint64_t connection = call->peer().connection;
  if (IsFromJob(*call)) return job_->OnWait(call, position);
  if (!guests_.contains(connection) && !(job_ && job_->is_alive())) {
    // It shook hands with an earlier relay. It can still be steered, though without its graph.
    StartJob(call->peer(), position);
    return job_->OnWait(call, position);
  }
  guests_.insert(connection);
  call->Answer(StandingOrder({}, 0).Next().reply);
}

// A job whose connection broke comes back on a new one, with no handshake.
bool Hub::IsFromJob(const JobCall& call) {
  const uint64_t connection = call.peer().connection;
  if (!job_ || guests_.contains(connection)) return false;
  if (job_->status().phase() == envelope::Status::LOST) connection_ = connection;
  return connection == connection_;
}

void Hub::StartJob(const Peer& peer, const wire::Metadata& hello) {
  // The job before may only have been silent.
  if (connection_ && connection_ != peer.connection &&
      job_->status().phase() == envelope::Status::LOST) {
    guests_.insert(*connection_);
  }
  guests_.erase(peer.connection);
  job_ = std::make_unique<Job>(peer, hello, audience_, bounds_);
  connection_ = peer.connection;
  silent_seconds_ = 0;
  saved_.reset();
  audience_.Send(Frame(envelope::NEW_JOB));
}

void Hub::OnEnd(const CallPtr& call) {
  if (IsUnary(call->method())) return call->Answer(FailedReply());
  if (job_ && call->peer().connection == connection_) job_->OnStreamEnd(*call);
  call->Answer({});
}

void Hub::OnCancel(const CallPtr& call) {
  if (job_) job_->OnCancel(*call);
  call->Answer({});
}

void Hub::OnDisconnect(uint64_t connection) {
  open_.erase(connection);
  guests_.erase(connection);
  if (connection == connection_) {
    connection_.reset();
    heartbeat_seconds_.reset();
    job_->OnLost();
  }
  Announce();
}

void Hub::Attach(PageLink& page) {
  if (audience_.pages.size() >= bounds_.pages) return page.Close("too many pages are attached");
  audience_.pages.push_back(&page);
  page.Send(Frame(envelope::NEW_JOB));
  if (job_) {
    for (Frame& frame : job_->record().Replay()) page.Send(std::move(frame));
  }
  if (saved_) page.Send(*saved_);
  Announce();
}

void Hub::Detach(PageLink& page) {
  if (std::erase(audience_.pages, &page) == 0) return;
  if (audience_.steerer == &page) audience_.steerer = nullptr;
  if (job_) job_->Forget(page);
  Announce();
}

void Hub::OnFrame(PageLink& page, std::string_view frame) {
  if (std::count(audience_.pages.begin(), audience_.pages.end(), &page) == 0) return;
  const bool is_ours = frame.size() >= kHeaderBytes && frame[0] == envelope::VERSION;
  if (is_ours && Obey(page, static_cast<envelope::Kind>(frame[1]), frame.substr(kHeaderBytes))) {
    return Announce();
  }
  page.Close(is_ours ? "malformed or oversized frame" : "unknown envelope version");
  Detach(page);
}

bool Hub::Obey(PageLink& page, envelope::Kind kind, std::string_view payload) {
  if (kind == envelope::VIEW) {
    auto view = Parsed<envelope::View>(payload);
    return view && CommandIn(view->command()) == wire::EventReply::kViewCmd &&
           (!job_ || job_->QueueView(std::move(*view), page));
  }
  if (kind < envelope::TAKE_OVER || kind > envelope::TERMINATE) return false;
  ++page.orders_seen;
  if (kind == envelope::TAKE_OVER || !audience_.steerer) audience_.steerer = &page;
  return audience_.steerer != &page || Steer(page, kind, payload);
}

bool Hub::Steer(PageLink& page, envelope::Kind kind, std::string_view payload) {
  if (kind == envelope::SAVE) {
    saved_.emplace(envelope::SAVED, std::string(payload));
    audience_.Send(*saved_, &page);
  }
  if (!job_) return true;
  if (kind == envelope::COMMAND) {
    return CommandIn(payload) == wire::EventReply::kSetCmd && job_->Queue(std::string(payload));
  }
  if (kind == envelope::RUN) {
    auto run = Parsed<envelope::Run>(payload);
    if (!run) return false;
    job_->Run(std::move(*run));
  }
  if (kind == envelope::PAUSE) job_->Pause();
  if (kind == envelope::TERMINATE) job_->Terminate();
  return true;
}

void Hub::OnWritten(PageLink& page) {
  page.OnWritten();
  if (job_) job_->ResumeStream();
}

void Hub::Tick() {
  for (PageLink* page : std::vector(audience_.pages)) {
    const bool is_far_behind = page->backlog_bytes() > bounds_.graph_bytes + 2 * bounds_.hit_bytes;
    if (page->CountStall() <= bounds_.stall_seconds && !is_far_behind) continue;
    page->Close("the page does not keep up");
    Detach(*page);
  }
  if (!job_ || !job_->is_alive() || job_->is_waiting() || !heartbeat_seconds_) return;
  if (++silent_seconds_ <= kMissedHeartbeats * *heartbeat_seconds_ + 1) return;
  job_->OnLost();
  Announce();
}

void Hub::Announce() {
  envelope::Status status = job_ ? job_->status() : envelope::Status();
  status.set_other_jobs(static_cast<uint32_t>(guests_.size()));
  audience_.SendStatus(std::move(status));
}

}  // namespace dumplens::relay
