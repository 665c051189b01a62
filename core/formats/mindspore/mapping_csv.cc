// mapping.csv: the real names of files whose names were too long for the file system.

#include "core/base/text.h"
#include "core/formats/format_limits.h"
#include "core/formats/mindspore/dump_tree.h"
#include "core/formats/text_file.h"

namespace dumplens::mindspore {
namespace {

// Nothing is opened by a name from this file: it only renames files that lie beside it.
Status ReadMapping(Opening& opening, FileId file) {
  const std::string text = DL_TRY(DecodeText(DL_TRY(opening.ReadAll(file, kMaxTextBytes))));
  const std::string_view path = opening.path(file);
  const std::string_view folder = path.substr(0, path.size() - LastSegment(path).size());
  std::optional<size_t> bad_line;
  bool is_title = true;
  for (const TextLine& line : NonEmptyLines(text)) {
    const size_t split = line.text.find_first_of(",;\t");
    const std::string short_name = OnlyCell(line.text.substr(0, split));
    if (split != std::string_view::npos && short_name.find_first_of("/\\") == std::string::npos) {
      opening.State<DumpTree>().Rename(std::string(folder) + short_name,
                                       OnlyCell(line.text.substr(split + 1)));
    } else if (!bad_line && !(is_title && split == std::string_view::npos)) {
      bad_line = line.number;
    }
    is_title = false;
  }
  if (!bad_line) return {};
  return Fail(Code::kDamaged, "line {} is not a file of this folder followed by its original name",
              *bad_line);
}

const Format kMapping("mindspore mapping", Format::Phase::kNames, IsMappingFile, ReadMapping,
                      Format::kWholeFile);

// After all other formats, a tensor file that none could name.
bool MayBeUnnamedTensor(std::string_view path) {
  return path.ends_with(".npy") || ParseUnsigned(LastSegment(path));
}

Status ReportUnnamedTensor(Opening& opening, FileId file) {
  const Place* place = opening.State<DumpTree>().PlaceOf(file);
  if (place == nullptr || !place->in_layout) return NotThisFormat();
  return Fail(Code::kNotFound,
              "was not read: its name is not that of a tensor, and no mapping.csv gives it one");
}

const Format kUnnamedTensors("mindspore unnamed", Format::Phase::kLast, MayBeUnnamedTensor,
                             ReportUnnamedTensor, 0);

}  // namespace
}  // namespace dumplens::mindspore
