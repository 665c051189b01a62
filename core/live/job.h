#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/live/job_dump.h"
#include "core/watch/hits.h"
#include "proto/live/relay.pb.h"

namespace dumplens::live {

// A job as seen through the relay: frames go in, frames come out, and in between it is a dump.
class Job {
 public:
  using Phase = envelope::Status::Phase;

  // What the frames since the last TakeNews have brought.
  struct News {
    bool other_job = false;            // Another has taken the place of the last.
    std::optional<std::string> saved;  // What a steering page has saved in the relay.
    bool scene_changed = false;        // Another pause, other graphs or other hits.
    bool dump_is_stale = false;        // Those, or more is known of what the job holds.
  };

  explicit Job(CacheBounds bounds = {});

  Status Receive(ByteView frame);
  // The WebSocket has closed. All is kept, and a new one starts with a replay.
  void Detach();
  News TakeNews() { return std::exchange(news_, {}); }

  // Queues any frame to the relay but a VIEW.
  void Send(envelope::Kind kind, std::string_view payload = {});
  // A batch of all frames that are due.
  Bytes TakeOutgoing();

  const envelope::Status& status() const { return status_; }
  // Also SENDING while an order to run or stop is on its way to the relay.
  Phase phase() const;
  bool is_attached() const { return is_attached_; }
  bool is_alive() const;

  const Catalog& catalog() const { return *shown_.catalog; }
  // Counts replacements too.
  uint32_t graphs_received() const { return graphs_received_; }
  // The root graph that the job last paused in, if it says.
  std::optional<uint32_t> root_id() const;

  // `earlier` is the last dump that this gave, if any: what was scanned in it carries over.
  std::unique_ptr<Dump> MakeDump(const Dump* earlier);
  // The hits for the last dump, given the watchpoints that the job has.
  watch::HitsPtr MakeHits(const Dump& dump, const watch::WatchpointList& watchpoints) const;

 private:
  void OnReplayStart();
  Status OnGraphChunk(ByteView payload);
  void FinishGraph();
  void OnStatus(envelope::Status status);
  void FollowPause();
  void CloseCache();
  std::optional<uint32_t> RowOf(const wire::WatchpointHit& hit) const;
  std::set<uint32_t> HitRows() const;

  CacheBounds bounds_;
  envelope::Status status_;
  bool is_attached_ = false;
  News news_;

  Bytes outgoing_;
  uint32_t orders_sent_ = 0, awaited_order_ = 0;

  // These arrive in bursts, and take effect with the status that ends each.
  std::vector<graph::GraphPtr> graphs_;
  Bytes arriving_graph_;
  uint32_t graphs_received_ = 0;
  std::vector<wire::WatchpointHit> hits_;
  std::vector<Warning> warnings_;
  std::optional<std::string> saved_;
  bool graphs_changed_ = false, hits_changed_ = false;

  Snapshot shown_, dumped_;
};

}  // namespace dumplens::live
