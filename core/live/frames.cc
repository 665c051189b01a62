#include "core/live/frames.h"

#include "proto/live/relay.pb.h"

namespace dumplens::live {
namespace {

constexpr size_t kFrameHeaderBytes = 2;

void AppendFrameLength(size_t length, Bytes& batch) {
  for (int shift = 0; shift < 32; shift += 8)
    batch.push_back(static_cast<uint8_t>(length >> shift));
}

}  // namespace

void AppendToBatch(ByteView frame, Bytes& batch) {
  AppendFrameLength(frame.size(), batch);
  batch.insert(batch.end(), frame.begin(), frame.end());
}

Result<std::vector<ByteView>> SplitBatch(ByteView batch) {
  std::vector<ByteView> frames;
  while (!batch.empty()) {
    constexpr size_t kLengthBytes = sizeof(uint32_t);
    if (batch.size() < kLengthBytes || Load<uint32_t>(batch.data()) > batch.size() - kLengthBytes) {
      return Fail(Code::kTruncated, "a batch of frames ends inside one");
    }
    frames.push_back(batch.subspan(kLengthBytes, Load<uint32_t>(batch.data())));
    batch = batch.subspan(kLengthBytes + frames.back().size());
  }
  return frames;
}

void AppendFrame(Frame frame, Bytes& batch) {
  AppendFrameLength(kFrameHeaderBytes + frame.payload.size(), batch);
  batch.insert(batch.end(), {envelope::VERSION, static_cast<uint8_t>(frame.kind)});
  batch.insert(batch.end(), frame.payload.begin(), frame.payload.end());
}

Result<Frame> ParseFrame(ByteView bytes) {
  if (bytes.size() < kFrameHeaderBytes) return Fail(Code::kTruncated, "a frame has no header");
  if (bytes[0] != envelope::VERSION) {
    return Fail(Code::kUnsupported, "the relay speaks version {} of the envelope, and this is {}",
                bytes[0], int{envelope::VERSION});
  }
  return Frame{bytes[1], bytes.subspan(kFrameHeaderBytes)};
}

}  // namespace dumplens::live
