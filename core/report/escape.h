#pragma once

#include <string>
#include <string_view>

// Names, notes and source lines must stay text wherever they are written. Each function here also
// replaces control characters and bytes that are not UTF-8.
namespace dumplens::report {

// For the text or a quoted attribute of HTML or XML.
std::string EscapeMarkup(std::string_view text);

// For running text or a table cell of Markdown, on one line.
std::string EscapeMarkdown(std::string_view text);
// A code span, on one line.
std::string MarkdownCode(std::string_view text);
// A fenced block, with its final newline.
std::string MarkdownBlock(std::string_view text, std::string_view language = "");

}  // namespace dumplens::report
