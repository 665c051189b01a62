#pragma once

#include <vector>

#include "core/base/byte_source.h"

namespace dumplens::live {

// Frames cross between the core and its host in batches: each after its length, as four
// little-endian bytes. The host sends and receives each as one WebSocket message.
void AppendToBatch(ByteView frame, Bytes& batch);
Result<std::vector<ByteView>> SplitBatch(ByteView batch);

struct Frame {
  int kind;  // An envelope::Kind.
  ByteView payload;
};

void AppendFrame(Frame frame, Bytes& batch);
// kUnsupported for another version of the envelope.
Result<Frame> ParseFrame(ByteView bytes);

// Reads a protobuf message.
template <class Message>
Result<Message> Decode(ByteView payload) {
  Message message;
  if (message.ParseFromArray(payload.data(), static_cast<int>(payload.size()))) return message;
  return Fail(Code::kDamaged, "the relay sent a malformed {}", message.GetTypeName());
}

}  // namespace dumplens::live
