#include "core/formats/graphs/graph_files.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/formats/graphs/event_log.h"
#include "core/formats/graphs/mindir_graphs.h"
#include "core/graph/wire_fields.h"
#include "proto/graph.pb.h"

namespace dumplens {
namespace {

constexpr uint64_t kMaxGraphFileBytes = INT32_MAX;  // Protobuf's own limit.

bool IsEventLog(std::string_view path) {
  const std::string_view name = LastSegment(path);
  return name.find("out.events.summary.") != std::string_view::npos && !name.ends_with("_lineage");
}

// The GraphProto of a file that is one, or a ModelProto around one.
Result<ByteView> FindGraphProto(ByteView file) {
  constexpr uint8_t kVersionTag = 0x08;  // Field 1 as a varint, which only a model has.
  const bool is_model = !file.empty() && file[0] == kVersionTag;
  const uint32_t last_field = is_model ? 5 : uint32_t{proto::GraphProto::kRootNameFieldNumber};
  bool is_foreign = false;
  const bool whole = graph::ForEachField(file, [&](const graph::WireField& field, ByteView) {
    is_foreign |= field.number > last_field || (!is_model && !field.is_delimited);
  });
  if (!whole) return Fail(Code::kDamaged, "the graph is cut short or is not a protobuf message");
  const ByteView encoded =
      is_model ? graph::FieldPayload(file, proto::ModelProto::kGraphFieldNumber) : file;
  if (is_foreign || encoded.empty()) return Fail(Code::kNotADump, "not a MindSpore graph");
  return encoded;
}

// Text mode on Windows writes 0D 0A for every 0A. None if some 0A stands alone.
std::optional<Bytes> UndoLineEndTranslation(ByteView file) {
  Bytes repaired;
  repaired.reserve(file.size());
  for (size_t at = 0; at < file.size(); ++at) {
    if (file[at] == '\n') {
      if (at == 0 || file[at - 1] != '\r') return std::nullopt;
      repaired.pop_back();
    }
    repaired.push_back(file[at]);
  }
  if (repaired.size() == file.size()) return std::nullopt;
  return repaired;
}

}  // namespace

bool MayBeGraphFile(std::string_view path) {
  return path.ends_with(".pb") || path.ends_with(".meta") || path.ends_with(".mindir") ||
         IsEventLog(path);
}

Result<std::vector<graph::GraphPtr>> GraphLoader::Load(ByteSource& source, std::string_view path) {
  if (path.ends_with(".mindir")) return ReadMindIrGraphs(source);
  std::vector<graph::GraphPtr> graphs;
  if (!IsEventLog(path)) {
    graphs.push_back(DL_TRY(LoadModel(DL_TRY(source.ReadAll(kMaxGraphFileBytes)))));
    return graphs;
  }
  for (Bytes& encoded : DL_TRY(ReadEventLogGraphs(source))) {
    const auto buffer = std::make_shared<const Bytes>(std::move(encoded));
    graph::GraphPtr graph = DL_TRY(Share(buffer, *buffer));
    if (std::count(graphs.begin(), graphs.end(), graph) == 0) graphs.push_back(std::move(graph));
  }
  return graphs;
}

Result<graph::GraphPtr> GraphLoader::LoadModel(Bytes file) {
  const auto buffer = std::make_shared<const Bytes>(std::move(file));
  Result<graph::GraphPtr> graph = LoadIntact(buffer);
  if (graph) return graph;
  std::optional<Bytes> repaired = UndoLineEndTranslation(*buffer);
  return repaired ? LoadIntact(std::make_shared<const Bytes>(std::move(*repaired))) : graph;
}

Result<graph::GraphPtr> GraphLoader::LoadIntact(const std::shared_ptr<const Bytes>& file) {
  return Share(file, DL_TRY(FindGraphProto(*file)));
}

Result<graph::GraphPtr> GraphLoader::Share(const std::shared_ptr<const Bytes>& buffer,
                                           ByteView encoded) {
  for (const graph::GraphPtr& known : loaded_) {
    if (AsText(known->encoded()) == AsText(encoded)) return known;
  }
  return loaded_.emplace_back(DL_TRY(graph::Graph::Parse(buffer, encoded)));
}

}  // namespace dumplens
