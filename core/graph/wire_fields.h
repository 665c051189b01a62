#pragma once

#include <cstdint>
#include <optional>

#include "core/base/byte_source.h"

namespace dumplens::graph {

// The tag of one protobuf field and where its value lies.
struct WireField {
  uint32_t number = 0;
  bool is_delimited = false;  // A text, a message or a packed list.
  uint64_t value = 0;         // A varint's value.
  uint32_t head_bytes = 0;    // Up to the payload; all of a varint.
  uint64_t payload_bytes = 0;
};

// The most that ReadWireField looks at.
inline constexpr size_t kMaxFieldHeadBytes = 20;

// Reads the varint at `at` and moves past it. False if it does not end.
inline bool ReadWireVarint(ByteView bytes, uint32_t& at, uint64_t& value) {
  value = 0;
  for (unsigned shift = 0; shift < 64 && at < bytes.size(); shift += 7) {
    const uint8_t byte = bytes[at++];
    value |= uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return true;
  }
  return false;
}

// None if `bytes` do not start with a field. The payload may reach beyond them.
inline std::optional<WireField> ReadWireField(ByteView bytes) {
  uint32_t at = 0;
  const auto read_varint = [&](uint64_t& value) { return ReadWireVarint(bytes, at, value); };

  uint64_t tag = 0;
  if (!read_varint(tag) || tag < 8 || tag > UINT32_MAX) return std::nullopt;
  WireField field{.number = static_cast<uint32_t>(tag >> 3)};
  enum WireType { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };
  switch (tag & 7) {
    case kVarint:
      if (!read_varint(field.value)) return std::nullopt;
      break;
    case kDelimited:
      field.is_delimited = true;
      if (!read_varint(field.payload_bytes)) return std::nullopt;
      break;
    case kFixed64:
      field.payload_bytes = 8;
      break;
    case kFixed32:
      field.payload_bytes = 4;
      break;
    default:
      return std::nullopt;
  }
  field.head_bytes = at;
  return field;
}

// Calls `visit(field, payload)` for each field of a message, without decoding or copying any.
// False if the message is malformed.
template <class Visit>
bool ForEachField(ByteView message, Visit visit) {
  while (!message.empty()) {
    // Most fields are short texts, with one byte each for the tag and the length.
    const bool is_short =
        message.size() > 1 && (message[0] & 0x87) == 2 && message[0] >= 8 && message[1] < 0x80;
    const std::optional<WireField> field =
        is_short ? WireField{static_cast<uint32_t>(message[0] >> 3), true, 0, 2, message[1]}
                 : ReadWireField(message);
    if (!field || field->payload_bytes > message.size() - field->head_bytes) return false;
    const auto length = static_cast<size_t>(field->payload_bytes);
    visit(*field, message.subspan(field->head_bytes, length));
    message = message.subspan(field->head_bytes + length);
  }
  return true;
}

// The payload of the last delimited field with that number; empty if there is none.
inline ByteView FieldPayload(ByteView message, uint32_t number) {
  ByteView found;
  ForEachField(message, [&](const WireField& field, ByteView payload) {
    if (field.number == number && field.is_delimited) found = payload;
  });
  return found;
}

template <class Message>
bool ParseMessage(ByteView bytes, Message& message) {
  return message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()));
}

}  // namespace dumplens::graph
