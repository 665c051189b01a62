#include "core/formats/graphs/event_log.h"

#include "core/formats/graphs/source_fields.h"

namespace dumplens {
namespace {

// A record is a length, its checksum, an Event and its checksum.
constexpr uint64_t kEventHeadBytes = 12, kEventTailBytes = 4;
constexpr uint32_t kEventGraphField = 4;
constexpr size_t kMaxLoggedGraphs = 10'000;

// Gives the offset of the next record.
Result<uint64_t> ReadEvent(SourceFields& fields, uint64_t offset, std::vector<Bytes>& graphs) {
  const SourceFields::Span event{offset + kEventHeadBytes,
                                 Load<uint64_t>(DL_TRY(fields.Read({offset, 8})).data())};
  const uint64_t size = fields.whole().length;
  if (event.offset > size || event.length > size - event.offset) {
    return Fail(Code::kTruncated, "the log ends inside the event at byte {}", offset);
  }
  DL_TRY(fields.ForEach(event, [&](const graph::WireField& field, auto payload) -> Status {
    if (field.number != kEventGraphField || !field.is_delimited) return {};
    if (graphs.size() == kMaxLoggedGraphs) {
      return Fail(Code::kTooLarge, "the log holds more than {} graphs, which is the limit",
                  kMaxLoggedGraphs);
    }
    const ByteView encoded = DL_TRY(fields.Read(payload));
    graphs.emplace_back(encoded.begin(), encoded.end());
    return {};
  }));
  return event.offset + event.length + kEventTailBytes;
}

}  // namespace

Result<std::vector<Bytes>> ReadEventLogGraphs(ByteSource& source) {
  SourceFields fields(source);
  std::vector<Bytes> graphs;
  for (uint64_t offset = 0; offset < source.size_bytes();) {
    const Result<uint64_t> next = ReadEvent(fields, offset, graphs);
    if (!next && next.error().code == Code::kTruncated && !graphs.empty()) break;
    if (!next) return Fail(next.error());
    offset = *next;
  }
  if (graphs.empty()) return Fail(Code::kNotADump, "the event log holds no graph");
  return graphs;
}

}  // namespace dumplens
