// The yardstick of the graph benchmark: parses a ModelProto with Protobuf-lite and does nothing
// else. It prints the seconds of the quickest of a few parses.

#include <google/protobuf/arena.h>

#include <algorithm>
#include <chrono>
#include <fstream>
#include <iostream>
#include <iterator>
#include <string>

#include "proto/graph.pb.h"

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: bare_graph_parse MODEL.pb\n";
    return 2;
  }
  std::ifstream file(argv[1], std::ios::binary);
  const std::string bytes(std::istreambuf_iterator<char>(file), {});

  auto quickest = std::chrono::duration<double>::max();
  for (int run = 0; run < 3; ++run) {
    google::protobuf::Arena arena;
    auto* model = google::protobuf::Arena::CreateMessage<dumplens::proto::ModelProto>(&arena);
    const auto start = std::chrono::steady_clock::now();
    if (!model->ParseFromString(bytes) || model->graph().node().empty()) {
      std::cerr << argv[1] << " is not a graph\n";
      return 2;
    }
    quickest = std::min<decltype(quickest)>(quickest, std::chrono::steady_clock::now() - start);
  }
  std::cout << quickest.count() << '\n';
}
