#include "core/diagnose/causes.h"

#include <gtest/gtest.h>

#include <cmath>

namespace dumplens::diagnose {
namespace {

std::string_view KindFor(std::string_view type, OperandValues x, DType dtype = DType::kF32) {
  const ElementRule* rule = FindElementRule(type);
  if (rule == nullptr) return "no rule";
  const Cause* cause = ExplainElement(*rule, x, dtype);
  return cause != nullptr ? cause->kind : "fine";
}

TEST(Causes, NamesDomainErrors) {
  EXPECT_EQ(KindFor("Log", {0, 0}), "log_of_zero");
  EXPECT_EQ(KindFor("Log", {-1e-9, 0}), "log_of_negative");
  EXPECT_EQ(KindFor("Log1p", {-1, 0}), "log_of_zero");
  EXPECT_EQ(KindFor("Sqrt", {-1e-9, 0}), "sqrt_of_negative");
  EXPECT_EQ(KindFor("Rsqrt", {0, 0}), "rsqrt_of_zero");
  EXPECT_EQ(KindFor("RealDiv", {3, 0}), "division_by_zero");
  EXPECT_EQ(KindFor("Pow", {-2, 0.5}), "pow_of_negative");
  EXPECT_EQ(KindFor("Pow", {0, -0.5}), "pow_of_zero");
  EXPECT_EQ(KindFor("Asin", {1.0000001, 0}), "outside_domain");
  EXPECT_EQ(KindFor("SqrtGrad", {0, 1}), "sqrt_gradient_at_zero");
  EXPECT_EQ(KindFor("ACosGrad", {-1, 1}), "gradient_at_domain_edge");
  EXPECT_EQ(KindFor("Sub", {-HUGE_VAL, -HUGE_VAL}), "inf_minus_inf");
  EXPECT_EQ(KindFor("Mul", {-HUGE_VAL, 0}), "zero_times_inf");
}

TEST(Causes, FindsNothingWrongInsideTheDomain) {
  EXPECT_EQ(KindFor("Sqrt", {0, 0}), "fine");
  EXPECT_EQ(KindFor("Pow", {-2, 3}), "fine");
  EXPECT_EQ(KindFor("ACos", {1, 0}), "fine");
  EXPECT_EQ(KindFor("MaxPool", {0, 0}), "no rule");
}

TEST(Causes, AnOverflowDependsOnTheType) {
  EXPECT_EQ(KindFor("Exp", {12, 0}, DType::kF16), "exp_overflow");
  EXPECT_EQ(KindFor("Exp", {12, 0}, DType::kF32), "fine");
  EXPECT_EQ(KindFor("Cast", {1e5, 0}, DType::kF16), "cast_overflow");
  EXPECT_EQ(KindFor("Cast", {1e5, 0}, DType::kBF16), "fine");
  EXPECT_EQ(KindFor("RealDiv", {1, 1e-5}, DType::kF16), "fp16_overflow");
  EXPECT_EQ(KindFor("Square", {1e20, 0}), "overflow");
}

TEST(Causes, KnowsPyTorchSpellings) {
  EXPECT_EQ(KindFor("Tensor.__truediv__", {1, 0}), "division_by_zero");
  EXPECT_EQ(KindFor("log_", {0, 0}), "log_of_zero");
}

}  // namespace
}  // namespace dumplens::diagnose
