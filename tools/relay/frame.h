#pragma once

#include <memory>
#include <string>
#include <utility>

#include "proto/live/relay.pb.h"

namespace dumplens::relay {

// One message to a page. Copies share the payload, so a graph is in memory once however many
// pages are being sent it.
struct Frame {
  explicit Frame(envelope::Kind kind, std::string bytes = {})
      : kind(kind), payload(std::make_shared<const std::string>(std::move(bytes))) {}

  // What it costs to keep, roughly.
  size_t Weight() const { return payload->size() + 128; }

  envelope::Kind kind;
  std::shared_ptr<const std::string> payload;
};

}  // namespace dumplens::relay
