#pragma once

#include "core/dump/records.h"
#include "proto/live/debugger.pb.h"

namespace dumplens::live {

struct TensorHeader {
  DType dtype = DType::kUnknown;
  Shape shape;
  uint64_t size_bytes = 0;
};

// The error for a tensor that the job does not have.
Error NotHeld();

// These check what a job says of a tensor.
Result<TensorHeader> HeaderOf(const wire::TensorBase& base);
Result<TensorHeader> HeaderOf(const wire::Tensor& chunk);

// The facts among a job's statistics. It sends float32, and from 20,000 elements on its mean is
// that of the first part only; figures that may be wrong for either reason are left out.
TensorFacts FactsFrom(const TensorHeader& header, const wire::TensorSummary::Statistics& figures);

}  // namespace dumplens::live
