#pragma once

#include <memory>
#include <string>

#include "tools/http/shared_engine.h"

namespace dumplens::http {

// Makes the job behind a relay one of the engine's sessions, as a page does in the browser. A
// thread of its own carries the frames, and reconnects when the WebSocket breaks.
class RelayLink {
 public:
  // `address` is the one that the relay printed. Fails if the relay does not let us in.
  static Result<std::unique_ptr<RelayLink>> Attach(SharedEngine& engine,
                                                   const std::string& address);

  virtual ~RelayLink() = default;
  virtual uint32_t session() const = 0;
};

}  // namespace dumplens::http
