// Loose npy files, and the members of an npz.

#include "core/archive/member_names.h"
#include "core/base/text.h"
#include "core/formats/tensors/loose_names.h"
#include "core/formats/tensors/npy.h"

namespace dumplens {
namespace {

// As in "weights.bfloat16.npy".
std::optional<DType> TypeInLooseName(std::string_view path) {
  const std::vector<std::string_view> parts = Split(LastSegment(path), '.');
  if (parts.size() < 3) return std::nullopt;
  const std::optional<DType> dtype = ParseDType(parts[parts.size() - 2]);
  return dtype && IsFloat(*dtype) && ElementBytes(*dtype) <= 2 ? dtype : std::nullopt;
}

class LooseNpySource : public ValueSource {
 public:
  Result<TensorReader> Open(const Dump& dump, const TensorRecord& tensor) const override {
    const FileTable& files = *dump.files();
    SourcePtr source = DL_TRY(files.Open(tensor.storage.file));
    TensorLayout layout =
        DL_TRY(ReadNpyHeader(*source, TypeInLooseName(files[tensor.storage.file].path)));
    return TensorReader::Make(std::move(source), std::move(layout));
  }
};

bool IsLooseNpy(std::string_view path) { return HasExtension(path, ".npy"); }

Status AddLooseNpy(Opening& opening, FileId file) {
  TensorEntry entry = opening.State<LooseNames>().EntryOfFile(file);
  entry.storage = {&opening.Source<LooseNpySource>(), file};
  opening.builder().AddTensor(entry);
  return {};
}

const Format kLooseNpy("npy", Format::Phase::kLoose, IsLooseNpy, AddLooseNpy, 0);

}  // namespace
}  // namespace dumplens
