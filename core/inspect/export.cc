#include "core/inspect/export.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "core/inspect/plane.h"

namespace dumplens::inspect {
namespace {

constexpr uint64_t kNpyPieceElements = 1 << 20;
constexpr uint64_t kCsvPieceElements = 1 << 16;

template <class T, class From>
Elements PackAs(DType dtype, const std::vector<From>& values) {
  Elements packed{dtype, Bytes(values.size() * sizeof(T))};
  for (size_t i = 0; i < values.size(); ++i) {
    const auto value = static_cast<T>(values[i]);
    std::memcpy(&packed.bytes[i * sizeof(T)], &value, sizeof(T));
  }
  return packed;
}

Result<Elements> InNumPyType(Cells cells) {
  if (!cells.baseline) {
    const DType dtype = cells.tensor.dtype;
    const bool numpy_lacks_it =
        dtype == DType::kBF16 || (IsFloat(dtype) && ElementBytes(dtype) == 1);
    return numpy_lacks_it ? PackAs<float>(DType::kF32, cells.Numbers()) : std::move(cells.tensor);
  }
  if (!cells.IsExact()) return PackAs<double>(DType::kF64, cells.Numbers());

  std::vector<WideInteger> exact(cells.size());
  for (size_t i = 0; i < exact.size(); ++i) {
    exact[i] = cells.ExactAt(i);
    if (exact[i] < std::numeric_limits<int64_t>::min() ||
        exact[i] > std::numeric_limits<int64_t>::max()) {
      return Fail(Code::kTooLarge, "the difference {} fits no NumPy integer; export it as CSV",
                  ToText(exact[i]));
    }
  }
  return PackAs<int64_t>(DType::kI64, exact);
}

char NumPyKind(DType dtype) {
  if (dtype == DType::kBool) return 'b';
  if (IsComplex(dtype)) return 'c';
  if (IsFloat(dtype)) return 'f';
  return IsSignedInteger(dtype) ? 'i' : 'u';
}

// Version 1.0: the longest shape allowed is far below its limit of 65,535 bytes.
std::string NpyHeader(DType dtype, const Shape& shape) {
  constexpr std::string_view kMagicAndVersion("\x93NUMPY\x01\x00", 8);
  constexpr size_t kAlignmentBytes = 64;
  const uint32_t element_bytes = ElementBytes(dtype);
  std::string fields =
      fmt::format("{{'descr': '{}{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                  element_bytes == 1 ? '|' : '<', NumPyKind(dtype), element_bytes,
                  fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
  const size_t unpadded_bytes = kMagicAndVersion.size() + sizeof(uint16_t) + fields.size() + 1;
  fields.append(kAlignmentBytes - unpadded_bytes % kAlignmentBytes, ' ').push_back('\n');
  return std::string(kMagicAndVersion) + static_cast<char>(fields.size() % 256) +
         static_cast<char>(fields.size() / 256) + fields;
}

Result<Bytes> NpyPiece(Cells cells, const SliceRange& range) {
  Elements elements = DL_TRY(InNumPyType(std::move(cells)));
  if (range.first == 0) {
    const std::string header = NpyHeader(elements.dtype, SlicedShape(range.slice));
    elements.bytes.insert(elements.bytes.begin(), header.begin(), header.end());
  }
  return std::move(elements.bytes);
}

Bytes CsvPiece(const Cells& cells, const SliceRange& range) {
  const uint64_t columns = Plane(range.slice).columns();
  uint64_t written = range.first;
  Bytes bytes;
  for (const std::string& text : cells.Texts()) {
    bytes.insert(bytes.end(), text.begin(), text.end());
    bytes.push_back(++written % columns == 0 ? '\n' : ',');
  }
  return bytes;
}

}  // namespace

Result<ExportPiece> Export(Subject& subject, const Slice& slice, ExportFormat format,
                           uint64_t first) {
  const uint64_t count = SlicedCount(slice);
  if (first > count) {
    return Fail(Code::kInvalidArgument, "`first` is {}, but the slice has {} elements", first,
                count);
  }
  const bool is_npy = format == ExportFormat::kNpy;
  const uint64_t end = std::min(count, first + (is_npy ? kNpyPieceElements : kCsvPieceElements));
  const SliceRange range{slice, first, end};
  Cells cells = DL_TRY(subject.Read(range));

  ExportPiece piece;
  piece.bytes = is_npy ? DL_TRY(NpyPiece(std::move(cells), range)) : CsvPiece(cells, range);
  if (end < count) piece.next = end;
  return piece;
}

}  // namespace dumplens::inspect
