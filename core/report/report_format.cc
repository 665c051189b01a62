#include "core/formats/format.h"
#include "core/report/decode.h"

namespace dumplens::report {
namespace {

// Downloads and mail rename files, so the name says nothing.
bool MayBeReport(std::string_view /*path*/) { return true; }

// Only by itself: people save reports into the folder of the dump that they describe.
Status ReadReport(Opening& opening, FileId file) {
  if (opening.candidates().size() != 1) return NotThisFormat();
  const Result<SourcePtr> source = opening.files().Open(file);
  if (!source) return NotThisFormat();
  const Result<Bytes> head =
      (*source)->ReadBytes(0, std::min<uint64_t>(kHeadBytes, (*source)->size_bytes()));
  if (!head || !StartsLikeReport(AsText(*head))) return NotThisFormat();

  const Sections sections =
      DL_TRY(ReadSections(AsText(DL_TRY((*source)->ReadAll(2 * kMaxDataBytes)))));
  // A trial first, because half a report would give a verdict on half the evidence.
  DumpBuilder trial("", nullptr);
  DL_TRY(Decode(sections, file, trial));
  opening.MarkAsDump();
  return Decode(sections, file, opening.builder());
}

const Format kReportFormat("report", Format::Phase::kWholeInput, MayBeReport, ReadReport, 0);

}  // namespace
}  // namespace dumplens::report
