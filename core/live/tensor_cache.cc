#include "core/live/tensor_cache.h"

#include <algorithm>
#include <utility>

#include "core/base/work.h"
#include "proto/live/relay.pb.h"

namespace dumplens::live {
namespace {

using wire::ViewCommand;

// A job takes a millisecond for each answer, and other commands wait behind a view.
constexpr size_t kTensorsPerView = 1024;
constexpr size_t kNameBytesPerView = 1 << 20;
// A request whose tensors keep pushing each other out of the cache would never end.
constexpr uint32_t kMaxFetches = 16;
constexpr std::string_view kPreviousStep = "prev";

void Describe(const TensorName& name, wire::Tensor& tensor) {
  tensor.set_node_name(name.node);
  tensor.set_slot(std::to_string(name.slot));
  tensor.set_iter(std::string(name.previous ? kPreviousStep : ""));
  tensor.set_truncate(name.truncate);
}

bool IsAnswerTo(const wire::Tensor& chunk, const TensorName& name) {
  return chunk.node_name() == name.node && chunk.slot() == std::to_string(name.slot) &&
         (chunk.iter() == kPreviousStep) == name.previous;
}

}  // namespace

void TensorCache::Ask(Item& item, Level level) {
  if (!is_open_ || item.second.error || std::exchange(item.second.asked[level], true)) return;
  wanted_[level].push_back(&item);
}

void TensorCache::WantHeader(const TensorName& name) {
  if (Item& item = ItemOf(name); !item.second.header) Ask(item, ViewCommand::BASE);
}

void TensorCache::WantValues(const TensorName& name) {
  Item& item = ItemOf(name);
  if (!item.second.values && !WhyNoValues(item.second)) Ask(item, ViewCommand::VALUE);
}

void TensorCache::WantFacts(const TensorName& name, std::optional<uint64_t> expected_bytes) {
  AskForFacts(ItemOf(name), expected_bytes);
}

void TensorCache::AskForFacts(Item& item, std::optional<uint64_t> expected_bytes) {
  const Entry& entry = item.second;
  if (entry.error || entry.values || entry.asked[ViewCommand::VALUE]) return;
  if (entry.facts && !entry.facts_are_partial) return;
  const std::optional<uint64_t> bytes = entry.header ? entry.header->size_bytes : expected_bytes;
  if (entry.fetches == 0 && bytes && *bytes <= bounds_.scanned_tensor_bytes &&
      scan_bytes_ + *bytes <= bounds_.scan_bytes) {
    scan_bytes_ += *bytes;
    Ask(item, ViewCommand::VALUE);
  } else if (!entry.facts) {
    Ask(item, ViewCommand::STATISTICS);
  }
}

std::optional<Error> TensorCache::WhyNoValues(const Entry& entry) const {
  if (entry.header && entry.header->size_bytes > bounds_.values_bytes) {
    return Error{Code::kTooLarge,
                 fmt::format("it has {} bytes, and at most {} are fetched from a job",
                             entry.header->size_bytes, bounds_.values_bytes)};
  }
  if (entry.fetches < kMaxFetches) return std::nullopt;
  return Error{Code::kTooLarge, "the tensors needed together do not fit the cache"};
}

// Returns only if no answer will come.
Error TensorCache::AwaitAnswer(const Entry& entry) const {
  if (entry.error) return *entry.error;
  if (is_open_) throw Suspension{Suspension::Reason::kAwaitingJob};
  return {Code::kNoValues, "it was not fetched while the job was paused"};
}

Result<TensorHeader> TensorCache::Header(const TensorName& name) {
  Item& item = ItemOf(name);
  if (item.second.header) return *item.second.header;
  Ask(item, ViewCommand::BASE);
  return Fail(AwaitAnswer(item.second));
}

Result<std::shared_ptr<const Bytes>> TensorCache::Values(const TensorName& name) {
  Item& item = ItemOf(name);
  if (item.second.values) return item.second.values;
  if (auto error = WhyNoValues(item.second)) return Fail(std::move(*error));
  Ask(item, ViewCommand::VALUE);
  return Fail(AwaitAnswer(item.second));
}

std::optional<TensorFacts> TensorCache::Facts(const TensorName& name,
                                              std::optional<uint64_t> expected_bytes) {
  Item& item = ItemOf(name);
  const Entry& entry = item.second;
  AskForFacts(item, expected_bytes);
  if (entry.facts && !entry.asked[ViewCommand::VALUE]) return entry.facts;
  if (entry.values) return std::nullopt;
  // An absent tensor leaves the dump when its view ends, so a scan must not record it before.
  if (entry.asked[ViewCommand::VALUE] || entry.asked[ViewCommand::STATISTICS]) {
    throw Suspension{Suspension::Reason::kAwaitingJob};
  }
  return TensorFacts{.error = AwaitAnswer(entry)};
}

void TensorCache::Remember(const TensorName& name, const TensorFacts& facts) {
  Entry& entry = ItemOf(name).second;
  // Facts with a note came from statistics, and are either here already or superseded.
  if (!facts.error && facts.note.empty() && !entry.facts) entry.facts = facts;
}

TensorCache::Knowledge TensorCache::Peek(const TensorName& name) const {
  const auto found = entries_.find(name);
  if (found == entries_.end()) return {};
  const Entry& entry = found->second;
  return {.is_absent = entry.error && entry.error->code == Code::kNoValues,
          .has_values = entry.values != nullptr,
          .facts = entry.facts ? &*entry.facts : nullptr};
}

void TensorCache::TakeQuestions(Bytes& batch) {
  for (const Level level : {ViewCommand::BASE, ViewCommand::STATISTICS, ViewCommand::VALUE}) {
    const std::vector<Item*> items = std::exchange(wanted_[level], {});
    for (auto next = items.begin(); next != items.end();) {
      View& view = open_views_.emplace_back(View{level});
      wire::EventReply reply;
      reply.mutable_view_cmd()->set_level(level);
      for (size_t name_bytes = 0; next != items.end() && name_bytes < kNameBytesPerView &&
                                  view.items.size() < kTensorsPerView;
           ++next) {
        name_bytes += (*next)->first.node.size();
        Describe((*next)->first, *reply.mutable_view_cmd()->add_tensors());
        view.items.push_back(*next);
      }
      envelope::View frame;
      frame.set_epoch(epoch_);
      frame.set_command(reply.SerializeAsString());
      AppendFrame({envelope::VIEW, AsBytes(frame.SerializeAsString())}, batch);
    }
  }
}

Result<bool> TensorCache::Receive(Frame frame) {
  if (open_views_.empty()) return false;
  if (frame.kind == envelope::VIEW_END) return OnViewEnd();
  if (frame.kind == envelope::TENSOR_CHUNK) {
    OnChunk(DL_TRY(Decode<wire::Tensor>(frame.payload)));
  } else if (frame.kind == envelope::TENSOR_BASE) {
    OnOrdered(DL_TRY(Decode<wire::TensorBase>(frame.payload)), nullptr);
  } else {
    const auto summary = DL_TRY(Decode<wire::TensorSummary>(frame.payload));
    OnOrdered(summary.tensor_base(), &summary.statistics());
  }
  return false;
}

// These answers carry no names.
void TensorCache::OnOrdered(const wire::TensorBase& base,
                            const wire::TensorSummary::Statistics* figures) {
  View& view = open_views_.front();
  if (view.answered == view.items.size()) return;
  Entry& entry = view.items[view.answered++]->second;
  if (entry.values) return;
  const Result<TensorHeader> header = HeaderOf(base);
  if (!header) {
    entry.error = header.error();
    return;
  }
  entry.header = *header;
  if (figures && !entry.facts) {
    entry.facts = FactsFrom(*header, *figures);
    entry.facts_are_partial = true;
  }
}

// MindSpore before 1.5 answers every level with values.
void TensorCache::OnChunk(const wire::Tensor& chunk) {
  View& view = open_views_.front();
  const auto found =
      std::find_if(view.items.begin() + static_cast<ptrdiff_t>(view.answered), view.items.end(),
                   [&](const Item* item) { return IsAnswerTo(chunk, item->first); });
  if (found == view.items.end()) return;
  if (const size_t place = found - view.items.begin(); place != view.answered) {
    view.answered = place;
    arriving_.clear();
  }
  Entry& entry = (*found)->second;
  const Result<TensorHeader> header = HeaderOf(chunk);
  if (!header) {
    entry.error = header.error();
    return;
  }
  if (!entry.values) entry.header = *header;
  if (entry.values || entry.error || header->size_bytes > bounds_.values_bytes) return;

  const ByteView content = AsBytes(chunk.tensor_content());
  arriving_.reserve(header->size_bytes);
  arriving_.insert(arriving_.end(), content.begin(), content.end());
  if (!chunk.finished() && arriving_.size() <= header->size_bytes) return;
  if (arriving_.size() == header->size_bytes) return Store(entry, std::exchange(arriving_, {}));
  entry.error = {Code::kDamaged, fmt::format("the job sent {} bytes for a tensor of {}",
                                             arriving_.size(), header->size_bytes)};
}

void TensorCache::Store(Entry& entry, Bytes values) {
  values_bytes_ += values.size();
  entry.values = std::make_shared<const Bytes>(std::move(values));
  ++entry.fetches;
  if (std::exchange(entry.facts_are_partial, false)) {
    entry.facts.reset();
    facts_improved_ = true;
  }
  with_values_.push_back(&entry);
  for (; values_bytes_ > bounds_.values_bytes && with_values_.size() > 2;
       with_values_.pop_front()) {
    values_bytes_ -= std::exchange(with_values_.front()->values, nullptr)->size();
  }
}

bool TensorCache::OnViewEnd() {
  const View view = std::move(open_views_.front());
  open_views_.pop_front();
  arriving_ = {};
  bool any_absent = false;
  for (Item* item : view.items) {
    Entry& entry = item->second;
    entry.asked[view.level] = false;
    const bool is_answered = view.level == ViewCommand::BASE
                                 ? entry.header.has_value()
                                 : entry.fetches > 0 || WhyNoValues(entry) ||
                                       (view.level == ViewCommand::STATISTICS && entry.facts);
    if (!is_answered && !entry.error) entry.error = NotHeld();
    any_absent |= entry.error && entry.error->code == Code::kNoValues;
  }
  // A scan is better off without the tensors that do not exist. Whoever asks for just one, with
  // its previous value, is better served by the reason.
  const bool is_scan = view.level != ViewCommand::BASE && view.items.size() > 2;
  return std::exchange(facts_improved_, false) || (is_scan && any_absent);
}

void TensorCache::Close() {
  is_open_ = false;
  wanted_ = {};
  open_views_.clear();
  arriving_ = {};
  for (auto& [name, entry] : entries_) entry.asked = {};
}

}  // namespace dumplens::live
