#include <gtest/gtest.h>

#include "core/compare/mapping.h"
#include "core/compare/node_key.h"

namespace dumplens::compare {
namespace {

NodeKey KeyOfName(std::string_view name, std::string_view type = "call") {
  const auto kind = type == "Parameter" ? graph::NodeKind::kParameter : graph::NodeKind::kOperator;
  return KeyOf({.name = name, .type = type, .kind = kind}, name);
}

TEST(NodeKey, IgnoresOperatorNumbersButNotScopes) {
  EXPECT_EQ(KeyOfName("Default/fc1/MatMul-op3", "MatMul"),
            KeyOfName("Default/fc1/MatMul-op77", "MatMul"));
  EXPECT_NE(KeyOfName("Default/fc1/MatMul-op3", "MatMul"),
            KeyOfName("Default/fc2/MatMul-op3", "MatMul"));
}

TEST(NodeKey, SpansFrameworks) {
  EXPECT_EQ(KeyOfName("Primitive.norm.RmsNorm.4.forward"), KeyOfName("NPU.npu_rms_norm.0.forward"));
  EXPECT_NE(KeyOfName("Mint.cos.0.forward"), KeyOfName("Torch.cos.0.backward"));
  EXPECT_EQ(KeyOfName("fc-Dense/Cell.network.fc.Dense.forward.0"),
            KeyOfName("Module.fc.Linear.forward.0"));
  EXPECT_EQ(KeyOfName("bn.gamma", "Parameter"), KeyOfName("module.bn.weight", "Parameter"));
}

TEST(Mapping, RenamesInOneSweepSoThatNamesCanSwap) {
  const Mapping mapping = {{"left", "right"}, {"right", "left"}};
  EXPECT_EQ(InReferenceWords("net/left/right-op1", mapping), "net/right/left-op1");
}

}  // namespace
}  // namespace dumplens::compare
