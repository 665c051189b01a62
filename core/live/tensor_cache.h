#pragma once

#include <array>
#include <deque>
#include <list>
#include <map>
#include <string>
#include <tuple>

#include "core/live/answers.h"
#include "core/live/frames.h"

namespace dumplens::live {

// A tensor as a job is asked for it.
struct TensorName {
  std::string node;
  uint32_t slot = 0;
  bool previous = false;
  bool truncate = false;  // Parameters and constants are known by the last part of their name.

  bool operator<(const TensorName& other) const {
    return std::tie(node, slot, previous) < std::tie(other.node, other.slot, other.previous);
  }
};

struct CacheBounds {
  // Of all values together, and of one tensor. The two newest stay even beyond it.
  uint64_t values_bytes = uint64_t{1} << 30;
  // A scan fetches tensors up to this size whole, for exact figures, while its allowance lasts.
  // For the others it takes the job's statistics.
  uint64_t scanned_tensor_bytes = 4 << 20;
  uint64_t scan_bytes = 256 << 20;
};

// What is known of the tensors that a job holds during one pause, and the questions still open.
// A read that misses notes the question and throws Suspension.
class TensorCache {
 public:
  TensorCache(uint64_t epoch, CacheBounds bounds) : epoch_(epoch), bounds_(bounds) {}

  // These three only note a question, so that it goes out with the next miss.
  void WantHeader(const TensorName& name);
  void WantValues(const TensorName& name);
  void WantFacts(const TensorName& name, std::optional<uint64_t> expected_bytes);

  Result<TensorHeader> Header(const TensorName& name);
  Result<std::shared_ptr<const Bytes>> Values(const TensorName& name);
  // None if the values are here to be scanned.
  std::optional<TensorFacts> Facts(const TensorName& name, std::optional<uint64_t> expected_bytes);

  // Keeps what a scan of the values found, which outlasts them.
  void Remember(const TensorName& name, const TensorFacts& facts);
  struct Knowledge {
    bool is_absent = false;
    bool has_values = false;
    const TensorFacts* facts = nullptr;
  };
  Knowledge Peek(const TensorName& name) const;

  // Appends the noted questions as VIEW frames.
  void TakeQuestions(Bytes& batch);
  // Takes a frame of an answer. True if a dump made before it is now out of date.
  Result<bool> Receive(Frame frame);

  // The job has moved on or is out of reach: misses fail from now on.
  void Close();
  bool is_open() const { return is_open_; }
  uint64_t epoch() const { return epoch_; }

 private:
  using Level = wire::ViewCommand::Level;

  struct Entry {
    std::optional<TensorHeader> header;
    std::optional<Error> error;
    std::optional<TensorFacts> facts;
    bool facts_are_partial = false;
    std::shared_ptr<const Bytes> values;
    uint32_t fetches = 0;
    std::array<bool, wire::ViewCommand::Level_ARRAYSIZE> asked{};
  };
  using Entries = std::map<TensorName, Entry>;
  using Item = Entries::value_type;

  struct View {
    Level level;
    std::vector<Item*> items;
    size_t answered = 0;
  };

  Item& ItemOf(const TensorName& name) { return *entries_.try_emplace(name).first; }
  void Ask(Item& item, Level level);
  void AskForFacts(Item& item, std::optional<uint64_t> expected_bytes);
  std::optional<Error> WhyNoValues(const Entry& entry) const;
  Error AwaitAnswer(const Entry& entry) const;

  void OnOrdered(const wire::TensorBase& base, const wire::TensorSummary::Statistics* figures);
  void OnChunk(const wire::Tensor& chunk);
  void Store(Entry& entry, Bytes values);
  bool OnViewEnd();

  uint64_t epoch_;
  CacheBounds bounds_;
  bool is_open_ = true;

  Entries entries_;
  std::array<std::vector<Item*>, wire::ViewCommand::Level_ARRAYSIZE> wanted_;
  std::deque<View> open_views_;  // The job answers them in order.
  Bytes arriving_;
  bool facts_improved_ = false;

  std::list<Entry*> with_values_;  // Least recently fetched first.
  uint64_t values_bytes_ = 0, scan_bytes_ = 0;
};

}  // namespace dumplens::live
