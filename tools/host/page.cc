#include "tools/host/page.h"

// The assembler takes in megabytes at once, where an array literal would take the compiler long.
asm(".pushsection .rodata\n"
    "dumplens_page_start: .incbin \"" DUMPLENS_PAGE
    "\"\n"
    "dumplens_page_end: .byte 0\n"
    ".popsection");

extern "C" {
__attribute__((visibility("hidden"))) extern const char dumplens_page_start[];
__attribute__((visibility("hidden"))) extern const char dumplens_page_end[];
}

namespace dumplens::host {

std::string_view PageHtml() {
  return {dumplens_page_start, static_cast<size_t>(dumplens_page_end - dumplens_page_start)};
}

}  // namespace dumplens::host
