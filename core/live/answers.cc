#include "core/live/answers.h"

#include <cmath>

namespace dumplens::live {
namespace {

constexpr uint64_t kWrongMeanFromCount = 20'000;
constexpr double kExactFloatIntegers = 1 << 24;

Result<TensorHeader> CheckedHeader(int data_type, std::span<const int64_t> dims) {
  if (data_type == 0) return Fail(NotHeld());
  TensorHeader header{.dtype = FromMindSporeType(data_type)};
  if (!IsNumeric(header.dtype)) {
    return Fail(Code::kUnsupported, "the job sent data type {}, which is not read", data_type);
  }
  // An empty tensor is never sent, so [0] is how some versions write a scalar.
  if (dims.size() == 1 && dims[0] == 0) dims = {};
  for (const int64_t extent : dims) {
    if (extent < 0) return Fail(Code::kDamaged, "the job sent the extent {}", extent);
    header.shape.push_back(static_cast<uint64_t>(extent));
  }
  header.size_bytes = DL_TRY(PayloadBytes(header.shape, header.dtype));
  return header;
}

std::optional<Scalar> ExactExtreme(float value, DType dtype) {
  if (dtype == DType::kF64 || !std::isfinite(value)) return std::nullopt;
  if (IsFloat(dtype)) return double{value};
  if (std::abs(value) >= kExactFloatIntegers) return std::nullopt;
  return static_cast<int64_t>(value);
}

}  // namespace

Error NotHeld() {
  return {Code::kNoValues,
          "the job does not hold this tensor now (on GPU it keeps only those of nodes that are "
          "watched or stepped onto)"};
}

Result<TensorHeader> HeaderOf(const wire::TensorBase& base) {
  if (base.data_size() == 0) return Fail(NotHeld());
  return CheckedHeader(base.data_type(), {base.shape().data(), size_t(base.shape().size())});
}

Result<TensorHeader> HeaderOf(const wire::Tensor& chunk) {
  return CheckedHeader(chunk.data_type(), {chunk.dims().data(), size_t(chunk.dims().size())});
}

TensorFacts FactsFrom(const TensorHeader& header, const wire::TensorSummary::Statistics& figures) {
  Summary summary{.count = figures.count(),
                  .nan = figures.nan_count(),
                  .pos_inf = figures.pos_inf_count(),
                  .neg_inf = figures.neg_inf_count(),
                  .zero = figures.zero_count(),
                  .negative = figures.negative_count(),
                  .positive = figures.positive_count(),
                  .min = ExactExtreme(figures.min_value(), header.dtype),
                  .max = ExactExtreme(figures.max_value(), header.dtype),
                  .has_nan = figures.nan_count() > 0,
                  .has_pos_inf = figures.pos_inf_count() > 0,
                  .has_neg_inf = figures.neg_inf_count() > 0};
  if (summary.count < kWrongMeanFromCount && summary.min && summary.max) {
    summary.mean = figures.avg_value();
  }
  return {.dtype = header.dtype,
          .shape = header.shape,
          .summary = summary,
          .note = "statistics from the job; read the values for the rest"};
}

}  // namespace dumplens::live
