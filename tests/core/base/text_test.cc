#include "core/base/text.h"

#include <gmock/gmock.h>

#include <cmath>

#include "core/base/varint.h"

namespace dumplens {
namespace {

TEST(Text, SplitKeepsEmptyParts) {
  EXPECT_THAT(Split("a..b.", '.'), testing::ElementsAre("a", "", "b", ""));
}

TEST(Text, NumbersMustFillTheText) {
  EXPECT_EQ(ParseUnsigned("18446744073709551615"), UINT64_MAX);
  EXPECT_EQ(ParseUnsigned("18446744073709551616"), std::nullopt);
  EXPECT_EQ(ParseSigned("12x"), std::nullopt);
  EXPECT_EQ(ParseDouble("+1.5e3"), 1500);
  EXPECT_EQ(ParseDouble("1,5"), std::nullopt);
  EXPECT_TRUE(std::isnan(*ParseDouble("NaN")));
}

TEST(Text, NaturalOrderComparesDigitsByValue) {
  EXPECT_TRUE(NaturalLess("op2", "op10"));
  EXPECT_FALSE(NaturalLess("op10", "op2"));
  EXPECT_TRUE(NaturalLess("op", "op1"));
  EXPECT_FALSE(NaturalLess("op1", "op1"));
}

TEST(Text, CountsAndSizesReadWell) {
  EXPECT_EQ(Counted(1, "tensor"), "1 tensor");
  EXPECT_EQ(Counted(1234567, "tensor"), "1,234,567 tensors");
  EXPECT_EQ(ByteCount(3 << 19), "1.5 MiB");
}

TEST(Varint, IsProtobufsEncoding) {
  Bytes bytes;
  AppendVarint(300, bytes);
  EXPECT_EQ(bytes, (Bytes{0xAC, 0x02}));
  ByteView in = bytes;
  EXPECT_EQ(TakeVarint(in).value(), 300U);
  EXPECT_EQ(TakeVarint(in).error().code, Code::kTruncated);
}

TEST(ByteSource, RefusesRangesPastTheEndBeforeAllocating) {
  const SourcePtr source = SubSource(MemorySource(Bytes{1, 2, 3, 4}), 1, 2);
  EXPECT_EQ(source->ReadBytes(0, 2).value(), (Bytes{2, 3}));
  EXPECT_EQ(source->ReadBytes(1, UINT64_MAX).error().code, Code::kTruncated);
  EXPECT_EQ(source->ReadAll(1).error().code, Code::kTooLarge);
}

}  // namespace
}  // namespace dumplens
