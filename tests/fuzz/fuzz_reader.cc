// One libFuzzer program for all readers: fuzz_reader --reader=zip CORPUS tests/fuzz/seeds/zip

#include <cstdio>
#include <cstdlib>

#include "tests/fuzz/readers.h"

namespace {
const dumplens::fuzz::Reader* chosen_reader = nullptr;
}  // namespace

// NOLINTBEGIN(readability-identifier-naming,readability-non-const-parameter): libFuzzer's names.
extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  for (const std::string_view argument : std::span(*argv, static_cast<size_t>(*argc))) {
    for (const dumplens::fuzz::Reader& reader : dumplens::fuzz::kReaders) {
      if (argument == "--reader=" + std::string(reader.name)) chosen_reader = &reader;
    }
  }
  if (chosen_reader != nullptr) return 0;
  std::fputs("Give --reader=NAME, with the name of a folder in tests/fuzz/seeds.\n", stderr);
  std::_Exit(2);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const auto result =
      dumplens::fuzz::OpenAndRead(dumplens::fuzz::FilesFor(*chosen_reader, {data, size}));
  if (!result && result.error().message.empty()) std::abort();
  return 0;
}
// NOLINTEND(readability-identifier-naming,readability-non-const-parameter)
