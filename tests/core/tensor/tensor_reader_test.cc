#include "core/tensor/tensor_reader.h"

#include <gmock/gmock.h>

namespace dumplens {
namespace {

using testing::ElementsAre;

// Any number of uint64 elements, each equal to its position. It counts what is read.
class CountingSource : public ByteSource {
 public:
  uint64_t size_bytes() const override { return uint64_t{1} << 40; }
  uint64_t bytes_read = 0;

 private:
  Status ReadInside(uint64_t offset, std::span<uint8_t> out) override {
    bytes_read += out.size();
    for (size_t i = 0; i < out.size(); ++i) out[i] = (offset + i) / 8 >> (offset + i) % 8 * 8;
    return {};
  }
};

std::vector<double> SliceOf(TensorLayout layout, std::string_view text,
                            const SourcePtr& source = std::make_shared<CountingSource>()) {
  TensorReader reader = TensorReader::Make(source, std::move(layout)).value();
  return reader.ReadSlice(ParseSlice(text, reader.shape()).value(), 1000).value().ToDoubles();
}

TEST(Slice, FollowsPython) {
  const TensorLayout layout{DType::kU64, {3, 4}};
  EXPECT_THAT(SliceOf(layout, "[1, 1:3]"), ElementsAre(5, 6));
  EXPECT_THAT(SliceOf(layout, "-1, ::-2"), ElementsAre(11, 9));
  EXPECT_THAT(SliceOf(layout, "[..., 0]"), ElementsAre(0, 4, 8));
  EXPECT_THAT(SliceOf(layout, "[2:99]"), ElementsAre(8, 9, 10, 11));
  EXPECT_THAT(SliceOf(layout, "[2:1]"), ElementsAre());
}

TEST(Slice, SaysWhatDoesNotFit) {
  for (const char* text : {"[3]", "[0,0,0]", "[::0]", "[a]", "[1:2:3:4]", "[,1]"}) {
    EXPECT_THAT(ParseSlice(text, Shape{3, 4}).error().message, testing::HasSubstr("[3, 4]"));
  }
}

TEST(TensorReader, ReadsOnlyTheSliceEvenPastFourGiB) {
  const auto source = std::make_shared<CountingSource>();
  EXPECT_THAT(SliceOf({DType::kU64, {1 << 20, 1 << 16}}, "[-1, -2:]", source),
              ElementsAre(0x1p36 - 2, 0x1p36 - 1));
  EXPECT_EQ(source->bytes_read, 16U);
}

TEST(TensorReader, GivesCOrderFromFortranStorage) {
  const TensorLayout layout{.dtype = DType::kU64, .shape = {2, 3}, .strides = {1, 2}};
  EXPECT_THAT(SliceOf(layout, ""), ElementsAre(0, 2, 4, 1, 3, 5));
}

TEST(TensorReader, SwapsBigEndianElements) {
  const TensorLayout layout{.dtype = DType::kI16, .shape = {2}, .big_endian = true};
  EXPECT_THAT(SliceOf(layout, "", MemorySource(Bytes{0x01, 0x02, 0xFF, 0xFE})),
              ElementsAre(258, -2));
}

TEST(TensorReader, RefusesShapesThatOverflowOrOutgrowTheFile) {
  const SourcePtr source = MemorySource(Bytes(8));
  const uint64_t huge = uint64_t{1} << 40;
  EXPECT_EQ(TensorReader::Make(source, {DType::kF32, {huge, huge}}).error().code, Code::kTooLarge);
  EXPECT_EQ(TensorReader::Make(source, {DType::kF32, {3}}).error().code, Code::kTruncated);
}

}  // namespace
}  // namespace dumplens
