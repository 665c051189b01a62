#include "core/formats/torch/torch_file.h"

#include <algorithm>
#include <map>

#include "core/archive/archive_limits.h"
#include "core/archive/inflater.h"
#include "core/archive/member_names.h"
#include "core/archive/zip.h"
#include "core/formats/format_limits.h"
#include "core/formats/tensors/loose_names.h"
#include "core/formats/torch/pickle.h"

namespace dumplens {
namespace {

// The members of the zip, by their paths below its one top folder.
class TorchRecords {
 public:
  static Result<TorchRecords> List(const SourcePtr& source) {
    TorchRecords records;
    records.source_ = source;
    const std::unique_ptr<MemberLister> lister = DL_TRY(ListZipDirectory(source));
    for (Member member; DL_TRY(lister->Next(member));) {
      const std::string name(member.entry.path.substr(member.entry.path.find('/') + 1));
      member.entry.path = {};
      records.members_[name] = member.entry;
      source->Announce(member.entry.offset, 32);
    }
    return records;
  }

  bool Has(const std::string& name) const { return members_.contains(name); }

  Result<StoredTensor::Extent> Find(const std::string& name) const {
    const auto found = members_.find(name);
    if (found == members_.end()) return Fail(Code::kDamaged, "its record {:.80} is missing", name);
    if (found->second.encoding != FileEntry::Encoding::kZipStored) {
      return Fail(Code::kUnsupported, "its records are compressed, which torch.save never does");
    }
    return StoredTensor::Extent{DL_TRY(ZipDataOffset(*source_, found->second)),
                                found->second.size_bytes};
  }

  // Of a record that is there. PyTorch writes 0 when it is told to skip the CRC.
  std::optional<uint32_t> Crc32Of(const std::string& name) const {
    const uint32_t crc32 = members_.at(name).crc32;
    return crc32 == 0 ? std::nullopt : std::optional(crc32);
  }

  Result<Bytes> Read(const std::string& name) const {
    const StoredTensor::Extent extent = DL_TRY(Find(name));
    Bytes bytes = DL_TRY(
        SubSource(source_, extent.offset_bytes, extent.length_bytes)->ReadAll(kMaxSettingsBytes));
    // A flipped bit in the pickle could change a type or a stride, and so every value.
    if (const std::optional<uint32_t> crc32 = Crc32Of(name)) {
      DL_TRY(InFile(name, CompareCrc32(UpdateCrc32(0, bytes), *crc32)));
    }
    return bytes;
  }

 private:
  SourcePtr source_;
  std::map<std::string, FileEntry> members_;
};

// "FloatStorage", or for newer types the name of the dtype itself.
DType TorchDType(std::string_view name) {
  static const std::map<std::string_view, DType> kStorages = {
      {"FloatStorage", DType::kF32},        {"DoubleStorage", DType::kF64},
      {"HalfStorage", DType::kF16},         {"BFloat16Storage", DType::kBF16},
      {"LongStorage", DType::kI64},         {"IntStorage", DType::kI32},
      {"ShortStorage", DType::kI16},        {"CharStorage", DType::kI8},
      {"ByteStorage", DType::kU8},          {"BoolStorage", DType::kBool},
      {"ComplexFloatStorage", DType::kC64}, {"ComplexDoubleStorage", DType::kC128}};
  const auto found = kStorages.find(name);
  return found != kStorages.end() ? found->second : ParseDType(name).value_or(DType::kUnknown);
}

class TorchTensorFinder {
 public:
  TorchTensorFinder(const Pickle& pickle, const TorchRecords& records, bool big_endian)
      : values_(pickle.values), records_(records), big_endian_(big_endian), seen_(values_.size()) {}

  Status Visit(uint32_t id, const std::string& name, size_t depth) {
    const PickleValue& value = values_[id];
    if (depth > kMaxJsonDepth || name.size() > kMaxNameBytes || found.size() > kMaxTensors) {
      return Fail(Code::kTooLarge, "its pickle is past the limit on nesting, names or tensors");
    }
    if (value.kind == Kind::kCall)
      return VisitCall(Item(value, 0).text, Item(value, 1), name, depth);
    const bool is_dict = value.kind == Kind::kDict;
    if ((!is_dict && value.kind != Kind::kSequence) || seen_[id]) return {};
    seen_[id] = true;
    for (size_t i = is_dict ? 1 : 0; i < value.items.size(); i += is_dict ? 2 : 1) {
      std::string key =
          std::to_string(is_dict ? Item(value, i - 1).integer : static_cast<int64_t>(i));
      if (is_dict && Item(value, i - 1).kind == Kind::kText) key = Item(value, i - 1).text;
      DL_TRY(
          Visit(value.items[i], name.empty() ? key : fmt::format("{}.{}", name, key), depth + 1));
    }
    return {};
  }

  std::vector<NamedTensor> found;

 private:
  using Kind = PickleValue::Kind;
  static constexpr size_t kMaxTensors = 100'000;

  const PickleValue& Item(const PickleValue& value, size_t index) const {
    static const PickleValue kMissing;
    return index < value.items.size() ? values_[value.items[index]] : kMissing;
  }

  Status VisitCall(std::string_view function, const PickleValue& arguments, const std::string& name,
                   size_t depth) {
    if (function.starts_with("_rebuild_parameter") && !arguments.items.empty()) {
      return Visit(arguments.items[0], name, depth + 1);
    }
    if (function == "_rebuild_from_type_v2" && depth <= kMaxJsonDepth) {
      return VisitCall(Item(arguments, 0).text, Item(arguments, 2), name, depth + 1);
    }
    if (!function.starts_with("_rebuild_")) return {};
    NamedTensor& named = found.emplace_back(NamedTensor{name, {}});
    if (const Status status = Describe(function, arguments, named.tensor); !status) {
      named.tensor.error = status.error();
    }
    return {};
  }

  Result<Shape> Extents(const PickleValue& tuple) const {
    if (tuple.kind != Kind::kSequence || tuple.items.size() > kMaxTensorRank) {
      return Fail(Code::kDamaged, "its shape or strides are not valid");
    }
    Shape extents;
    for (const uint32_t item : tuple.items) {
      extents.push_back(static_cast<uint64_t>(values_[item].integer));
    }
    return extents;
  }

  Status Describe(std::string_view function, const PickleValue& arguments,
                  StoredTensor& tensor) const {
    const bool names_dtype = function == "_rebuild_tensor_v3";
    if (!names_dtype && function != "_rebuild_tensor_v2") {
      return Fail(Code::kUnsupported, "tensors saved by {:.60} are not supported", function);
    }
    const PickleValue& storage = Item(Item(arguments, 0), 0);
    const std::string_view type = (names_dtype ? Item(arguments, 6) : Item(storage, 1)).text;
    TensorLayout& layout = tensor.layout;
    layout.dtype = TorchDType(type);
    if (!IsNumeric(layout.dtype)) {
      return Fail(Code::kUnsupported, "the type '{:.40}' is not supported", type);
    }
    layout.big_endian = big_endian_;
    layout.shape = DL_TRY(Extents(Item(arguments, 2)));
    layout.strides = DL_TRY(Extents(Item(arguments, 3)));
    const auto first = static_cast<uint64_t>(Item(arguments, 1).integer);
    layout.offset_bytes = DL_TRY(PayloadBytes({&first, 1}, layout.dtype));
    const PickleValue& flags = Item(arguments, names_dtype ? 7 : 6);
    for (size_t i = 1; i < flags.items.size() && i < 8; i += 2) {
      if (Item(flags, i).integer == 0) continue;
      return Fail(Code::kUnsupported, "lazily negated or conjugated tensors are not supported");
    }
    const std::string record = fmt::format("data/{:.200}", Item(storage, 2).text);
    tensor.extents = {DL_TRY(records_.Find(record))};
    tensor.crc32 = records_.Crc32Of(record);

    // With strides of 0, a few bytes can stand for any number of elements.
    constexpr uint64_t kMaxRepeatedElements = uint64_t{1} << 26;
    const uint64_t count = DL_TRY(ElementCount(layout.shape));
    if (count > std::max(kMaxRepeatedElements, tensor.size_bytes())) {
      return Fail(Code::kTooLarge, "repeats {} stored bytes to {} elements; the limit is {}",
                  tensor.size_bytes(), count, kMaxRepeatedElements);
    }
    return {};
  }

  const std::vector<PickleValue>& values_;
  const TorchRecords& records_;
  bool big_endian_;
  std::vector<bool> seen_;  // The memo lets a container hold itself.
};

Result<std::string> StartOf(ByteSource& source) {
  return std::string(
      AsText(DL_TRY(source.ReadBytes(0, std::min<uint64_t>(source.size_bytes(), 4)))));
}

Status ReadLooseTorchFile(Opening& opening, FileId file) {
  const SourcePtr source = DL_TRY(opening.files().Open(file));
  if (HasExtension(opening.path(file), ".bin") && DL_TRY(StartOf(*source)) != "PK\3\4") {
    return NotThisFormat();
  }
  opening.State<LooseNames>().AddWeights(file, DL_TRY(ReadTorchFile(source)));
  return {};
}

bool MayBeTorchFile(std::string_view path) {
  return HasExtension(path, ".pt") || HasExtension(path, ".pth") || HasExtension(path, ".bin") ||
         HasExtension(path, ".ckpt");
}

const Format kTorch("torch", Format::Phase::kLoose, MayBeTorchFile, ReadLooseTorchFile, 4096);

}  // namespace

Result<std::vector<NamedTensor>> ReadTorchFile(const SourcePtr& source) {
  const std::string start = DL_TRY(StartOf(*source));
  if (start.empty()) return Fail(Code::kTruncated, "is empty (0 bytes)");
  if (start.starts_with('\x80')) {
    return Fail(Code::kUnsupported,
                "is a bare pickle, or in the legacy format of PyTorch before 1.6, which is not "
                "supported. Save it again with torch.save");
  }
  if (!start.starts_with("PK")) return Fail(Code::kDamaged, "is not a file from torch.save");
  const TorchRecords records = DL_TRY(TorchRecords::List(source));
  const bool big_endian =
      records.Has("byteorder") && AsText(DL_TRY(records.Read("byteorder"))) == "big";
  const Bytes pickled = DL_TRY(records.Read("data.pkl"));
  const Pickle pickle = DL_TRY(ParsePickle(pickled));
  TorchTensorFinder finder(pickle, records, big_endian);
  DL_TRY(finder.Visit(pickle.root, "", 0));
  if (finder.found.empty()) {
    return Fail(Code::kUnsupported,
                "holds no tensor or state dict, and Python objects are not loaded");
  }
  return std::move(finder.found);
}

}  // namespace dumplens
