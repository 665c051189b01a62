#pragma once

#include <string>
#include <string_view>

namespace dumplens {

// The two ways in which MindSpore writes a node's full name into a file name. Neither can be
// reversed, so a full name is converted and compared whole.

// "Default/net/Conv2D-op12" and "fc2.bias" become "Default_net_Conv2D-op12" and "fc2_bias".
std::string ScopedFileName(std::string_view full_name);

// They become "Conv2D-op12" and "fc2.bias"; the constant "Default--data-7" becomes "data-7".
std::string_view ShortFileName(std::string_view full_name);

}  // namespace dumplens
