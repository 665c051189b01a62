#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "core/base/byte_source.h"
#include "core/graph/graph.h"

namespace dumplens {

// By the name alone: `.pb`, `.meta`, `.mindir` and summary event logs.
bool MayBeGraphFile(std::string_view path);

// Reads MindSpore's graph files. It remembers what it has read, so that the equal files of many
// ranks share one Graph.
class GraphLoader {
 public:
  // The top graph first. A file of another kind, such as an ONNX `.pb`, fails as kNotADump.
  // Errors do not name the file.
  Result<std::vector<std::shared_ptr<const graph::Graph>>> Load(ByteSource& source,
                                                                std::string_view path);

 private:
  Result<graph::GraphPtr> LoadModel(Bytes file);
  Result<graph::GraphPtr> LoadIntact(const std::shared_ptr<const Bytes>& file);
  Result<graph::GraphPtr> Share(const std::shared_ptr<const Bytes>& buffer, ByteView encoded);

  std::vector<graph::GraphPtr> loaded_;
};

}  // namespace dumplens
