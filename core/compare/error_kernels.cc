#include "core/compare/error_kernels.h"

#include <array>
#include <cmath>

#include "core/tensor/kernel_targets.h"
#include "core/tensor/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/compare/error_kernels.cc"
#include <hwy/foreach_target.h>
// After foreach_target.h, which compiles the rest of this file once per instruction set.
#include "core/tensor/wide_lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dumplens::HWY_NAMESPACE {

#if HWY_TARGET == HWY_SCALAR

std::optional<compare::BlockErrors> CompareAnyBlocks(compare::PackedBlock /*values*/,
                                                     compare::PackedBlock /*reference*/,
                                                     const compare::Tolerance& /*tolerance*/) {
  return std::nullopt;
}

#else

using BitsTag = hn::RebindToSigned<FloatTag>;
constexpr size_t kFloatLanes = hn::MaxLanes(FloatTag());

template <DType kType>
HWY_INLINE Floats LoadAsFloats(const uint8_t* packed, size_t index) {
  const FloatTag floats;
  if constexpr (kType == DType::kF32) {
    return hn::BitCast(floats, hn::LoadU(hn::Repartition<uint8_t, FloatTag>(), packed + index * 4));
  } else {
    using ShortTag = hn::Rebind<uint16_t, FloatTag>;
    const auto bytes = hn::LoadU(hn::Repartition<uint8_t, ShortTag>(), packed + index * 2);
    const auto bits = hn::ShiftLeft<16>(hn::PromoteTo(BitsTag(), hn::BitCast(ShortTag(), bytes)));
    if constexpr (kType == DType::kBF16) return hn::BitCast(floats, bits);

    // By integer arithmetic: Highway's conversion loses NaN and infinity on WebAssembly, and
    // multiplying subnormal floats is very slow on some processors.
    const auto constant = [](uint32_t value)
                              HWY_ATTR { return hn::Set(BitsTag(), static_cast<int32_t>(value)); };
    const auto shifted = hn::ShiftRight<3>(bits & constant(0x7FFF0000));
    const auto is_special = hn::VecFromMask(BitsTag(), shifted > constant(0x0F7FFFFF));
    const Floats normal = hn::BitCast(floats, (shifted + constant(112U << 23)) | is_special);
    const Floats subnormal = hn::ConvertTo(floats, shifted) * hn::Set(floats, 0x1p-37F);
    const auto is_subnormal = hn::RebindMask(floats, shifted < constant(1U << 23));
    return hn::IfThenElse(is_subnormal, subnormal, normal) |
           hn::BitCast(floats, bits & constant(0x80000000));
  }
}

// Lanes sum in float32 for this many elements, then move into float64.
constexpr size_t kShortRun = 128;

HWY_INLINE Wide Widened(Floats lanes) { return WideLower(lanes) + WideUpper(lanes); }

template <DType kValues, DType kReference>
DL_KERNEL compare::BlockErrors CompareFloats(const uint8_t* values, const uint8_t* reference,
                                             size_t count, const compare::Tolerance& tolerance) {
  const FloatTag floats;
  const Floats zero = hn::Zero(floats);
  const Floats rtol = hn::Set(floats, static_cast<float>(tolerance.rtol));
  const Floats atol = hn::Set(floats, static_cast<float>(tolerance.atol));
  Floats max_abs = zero, max_rel = zero;
  auto beyond = hn::Zero(BitsTag());  // Counts down, because a true comparison is -1.
  Wide all_xx = WideZero(), all_rr = WideZero(), all_xr = WideZero(), all_dd = WideZero();

  for (size_t first = 0; first < count; first += kShortRun) {
    Floats xx = zero, rr = zero, xr = zero, dd = zero;
    const size_t end = std::min(count, first + kShortRun);
    for (size_t i = first; i < end; i += kFloatLanes) {
      const Floats x = LoadAsFloats<kValues>(values, i);
      const Floats r = LoadAsFloats<kReference>(reference, i);
      const Floats d = hn::Abs(x - r), size = hn::Abs(r);
      xx = hn::MulAdd(x, x, xx);
      rr = hn::MulAdd(r, r, rr);
      xr = hn::MulAdd(x, r, xr);
      dd = hn::MulAdd(d, d, dd);
      max_abs = hn::IfThenElse(d > max_abs, d, max_abs);
      const Floats relative = hn::IfThenZeroElse(size == zero, d / size);
      max_rel = hn::IfThenElse(relative > max_rel, relative, max_rel);
      const auto is_beyond = d > hn::MulAdd(size, rtol, atol);
      beyond = beyond + hn::BitCast(BitsTag(), hn::VecFromMask(floats, is_beyond));
    }
    all_xx = all_xx + Widened(xx);
    all_rr = all_rr + Widened(rr);
    all_xr = all_xr + Widened(xr);
    all_dd = all_dd + Widened(dd);
  }
  return {{WideTotal(all_xx), WideTotal(all_rr), WideTotal(all_xr), WideTotal(all_dd),
           static_cast<uint64_t>(-hn::GetLane(hn::SumOfLanes(BitsTag(), beyond)))},
          hn::GetLane(hn::MaxOfLanes(floats, max_abs)),
          hn::GetLane(hn::MaxOfLanes(floats, max_rel))};
}

template <DType kValues>
auto KernelAgainst(DType reference) {
  if (reference == DType::kF32) return &CompareFloats<kValues, DType::kF32>;
  return reference == DType::kF16 ? &CompareFloats<kValues, DType::kF16>
                                  : &CompareFloats<kValues, DType::kBF16>;
}

std::optional<compare::BlockErrors> CompareAnyBlocks(compare::PackedBlock values,
                                                     compare::PackedBlock reference,
                                                     const compare::Tolerance& tolerance) {
  const auto kernel = values.dtype == DType::kF32   ? KernelAgainst<DType::kF32>(reference.dtype)
                      : values.dtype == DType::kF16 ? KernelAgainst<DType::kF16>(reference.dtype)
                                                    : KernelAgainst<DType::kBF16>(reference.dtype);
  return kernel(values.bytes.data(), reference.bytes.data(),
                values.bytes.size() / ElementBytes(values.dtype), tolerance);
}

#endif  // HWY_TARGET != HWY_SCALAR

}  // namespace dumplens::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dumplens {

HWY_EXPORT(CompareAnyBlocks);

namespace compare {
namespace {

// Squares below this may have lost digits to float32's subnormal range.
constexpr double kSmallestSafeSum = 1e-30;

bool IsTrustworthy(const BlockErrors& block) {
  const ErrorSums& sums = block.sums;
  if (!std::isfinite(sums.xx + sums.rr + sums.dd + block.max_rel)) return false;
  if (block.max_abs > 0 && sums.dd < kSmallestSafeSum) return false;
  return sums.xx >= kSmallestSafeSum && sums.rr >= kSmallestSafeSum;
}

}  // namespace

ErrorSums& ErrorSums::operator+=(const ErrorSums& other) {
  xx += other.xx;
  rr += other.rr;
  xr += other.xr;
  dd += other.dd;
  beyond_tolerance += other.beyond_tolerance;
  return *this;
}

std::optional<BlockErrors> CompareBlocks(PackedBlock values, PackedBlock reference,
                                         const Tolerance& tolerance) {
  if (!HasKernel(values.dtype) || !HasKernel(reference.dtype)) return std::nullopt;
  const auto block = HWY_DYNAMIC_DISPATCH(CompareAnyBlocks)(values, reference, tolerance);
  return block && IsTrustworthy(*block) ? block : std::nullopt;
}

}  // namespace compare
}  // namespace dumplens
#endif
