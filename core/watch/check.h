#pragma once

#include <memory>
#include <vector>

#include "core/watch/coverage.h"
#include "core/watch/hits.h"
#include "core/watch/measures.h"

namespace dumplens::watch {

// One evaluation of some watchpoints on some tensors. It scans only those that are watched.
class Check {
 public:
  struct Watched {
    WatchpointPtr watchpoint;
    std::shared_ptr<const Coverage> coverage;
  };

  // `watched` is by id and `tensors` ascend. Empty and string tensors are passed over, unless
  // `error_on_no_value` has them listed as unchecked.
  Check(Dump& dump, std::vector<Watched> watched, std::vector<TensorId> tensors,
        bool error_on_no_value = false);

  const WatchpointList& watchpoints() const { return result_->watchpoints; }

  // It may suspend, and goes on where it stopped.
  HitsPtr Run(Measures& measures, Work& work);

 private:
  bool Applies(const Watched& watched, TensorId id) const;
  std::vector<TensorId> TensorsToScan() const;
  void CheckTensor(TensorId id, Measures& measures, Work& work);
  void AddNotes();

  Dump* dump_;
  std::vector<Watched> watched_;
  std::vector<TensorId> tensors_;
  bool error_on_no_value_;

  std::vector<TensorId> to_scan_;
  size_t next_tensor_ = 0, next_watchpoint_ = 0;
  std::shared_ptr<HitList> result_ = std::make_shared<HitList>();
};

}  // namespace dumplens::watch
