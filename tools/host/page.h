#pragma once

#include <string_view>

namespace dumplens::host {

// The whole page, as built into this program.
std::string_view PageHtml();

}  // namespace dumplens::host
