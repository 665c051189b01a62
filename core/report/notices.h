#pragma once

#include <string_view>

namespace dumplens::report {

// The copyright notices and licences of the libraries that a report's viewer is built from.
std::string_view LibraryNotices();

}  // namespace dumplens::report
