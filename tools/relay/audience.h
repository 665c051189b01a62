#pragma once

#include <vector>

#include "tools/relay/page_link.h"

namespace dumplens::relay {

// The attached pages, of which at most one steers.
struct Audience {
  void Send(const Frame& frame, const PageLink* except = nullptr) const {
    for (PageLink* page : pages) {
      if (page != except) page->Send(frame);
    }
  }

  void SendStatus(envelope::Status status) const {
    for (PageLink* page : pages) {
      status.set_steering(steerer == page ? envelope::Status::YOU
                          : steerer       ? envelope::Status::ANOTHER
                                          : envelope::Status::NOBODY);
      status.set_orders_seen(page->orders_seen);
      page->Send(Frame(envelope::STATUS, status.SerializeAsString()));
    }
  }

  std::vector<PageLink*> pages;
  PageLink* steerer = nullptr;
};

}  // namespace dumplens::relay
