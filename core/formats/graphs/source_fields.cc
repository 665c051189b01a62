#include "core/formats/graphs/source_fields.h"

#include <algorithm>

namespace dumplens {

Status SourceFields::ForEach(Span message, const Visit& visit) {
  const uint64_t end = message.offset + message.length;
  for (uint64_t at = message.offset; at < end;) {
    const uint64_t head_bytes = std::min<uint64_t>(graph::kMaxFieldHeadBytes, end - at);
    const auto field = graph::ReadWireField(DL_TRY(Read({at, head_bytes})));
    if (!field) return Fail(Code::kDamaged, "no protobuf field starts at byte {}", at);
    const Span payload{at + field->head_bytes, field->payload_bytes};
    if (payload.length > end - payload.offset) {
      return Fail(Code::kTruncated, "the field at byte {} needs {} bytes, but only {} follow", at,
                  payload.length, end - payload.offset);
    }
    DL_TRY(visit(*field, payload));
    at = payload.offset + payload.length;
  }
  return {};
}

Result<ByteView> SourceFields::Read(Span span) {
  constexpr uint64_t kWindowBytes = uint64_t{256} << 10;
  if (span.offset < window_offset_ || span.offset + span.length > window_offset_ + window_.size()) {
    const uint64_t left = source_.size_bytes() - std::min(span.offset, source_.size_bytes());
    const uint64_t length = std::max(span.length, std::min(kWindowBytes, left));
    window_ = DL_TRY(source_.ReadBytes(span.offset, length));
    window_offset_ = span.offset;
  }
  return ByteView(window_).subspan(static_cast<size_t>(span.offset - window_offset_),
                                   static_cast<size_t>(span.length));
}

Result<ByteView> SourceFields::ReadShort(Span span) {
  constexpr uint64_t kMaxBytes = 4096;
  if (span.length <= kMaxBytes) return Read(span);
  return Fail(Code::kTooLarge, "a name or shape has {} bytes; the limit is {}", span.length,
              kMaxBytes);
}

}  // namespace dumplens
