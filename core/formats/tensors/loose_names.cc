#include "core/formats/tensors/loose_names.h"

#include <algorithm>

#include "core/archive/container_kind.h"
#include "core/archive/member_names.h"
#include "core/base/text.h"

namespace dumplens {
namespace {

std::string_view WithoutExtension(std::string_view path) {
  const size_t dot = path.rfind('.');
  const size_t name_start = path.size() - LastSegment(path).size();
  return dot != std::string_view::npos && dot > name_start ? path.substr(0, dot) : path;
}

// "model" for "model-00001-of-00004".
std::string_view WithoutShardNumber(std::string_view name) {
  const size_t of = name.rfind("-of-");
  if (of == std::string_view::npos || of == 0 || !ParseUnsigned(name.substr(of + 4))) return name;
  return name.substr(0, name.rfind('-', of - 1));
}

}  // namespace

LooseNames::LooseNames(Opening& opening) : opening_(opening) {
  std::optional<std::string_view> shared, first_model;
  for (const FileEntry& entry : opening.files().entries()) {
    const std::string_view path = entry.path;
    if (entry.is_container || (!IsNamedLikeTensorFile(path) && !HasExtension(path, ".mindir"))) {
      continue;
    }
    if (!shared) shared = path;
    const auto differs = std::mismatch(shared->begin(), shared->end(), path.begin(), path.end());
    shared = shared->substr(0, static_cast<size_t>(differs.first - shared->begin()));
    if (HasExtension(path, ".npy")) continue;
    const std::string_view model = WithoutShardNumber(WithoutExtension(path));
    if (!first_model) first_model = model;
    if (model != first_model) has_several_models_ = true;
  }
  if (shared) shared_prefix_bytes_ = shared->size() - LastSegment(*shared).size();
}

std::string_view LooseNames::FileName(FileId file) const {
  const std::string_view path = opening_.path(file);
  const size_t folder_bytes = path.size() - LastSegment(path).size();
  return WithoutExtension(path.substr(std::min(shared_prefix_bytes_, folder_bytes)));
}

TensorEntry LooseNames::EntryOfFile(FileId file) {
  opening_.builder().MarkAsLooseTensors();
  TensorEntry entry;
  entry.name = FileName(file);
  return entry;
}

void LooseNames::AddWeights(FileId file, std::vector<NamedTensor> weights) {
  for (NamedTensor& weight : weights) AddWeight(file, std::move(weight), file);
}

void LooseNames::AddWeight(FileId file, NamedTensor weight, FileId values) {
  TensorEntry entry = EntryOfFile(file);
  if (!weight.name.empty()) {
    if (has_several_models_) entry.run.net = WithoutShardNumber(entry.name);
    entry.name = weight.name;
    entry.type = "Parameter";
  }
  if (auto& error = weight.tensor.error) error->message.insert(0, fmt::format("{}: ", entry.name));
  opening_.Source<StoredTensors>().Add(opening_.builder(), entry, values, std::move(weight.tensor));
}

}  // namespace dumplens
