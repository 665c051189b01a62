#include "core/report/escape.h"

#include <algorithm>
#include <array>
#include <cstdint>

namespace dumplens::report {
namespace {

// The length of the character that starts `text`; 0 if XML would refuse it.
size_t PrintableLength(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text.front());
  if (lead < 0x80) return (lead >= 0x20 && lead != 0x7f) || lead == '\n' || lead == '\t' ? 1 : 0;
  const size_t length = lead >= 0xf0 ? 4 : (lead >= 0xe0 ? 3 : 2);
  if (lead < 0xc0 || lead > 0xf4 || text.size() < length) return 0;
  uint32_t code = lead & (0x7fU >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((static_cast<uint8_t>(next) & 0xc0U) != 0x80) return 0;
    code = code << 6U | (static_cast<uint8_t>(next) & 0x3fU);
  }
  constexpr std::array<uint32_t, 5> kLeast = {0, 0, 0xa0, 0x800, 0x10000};
  const bool reserved = (code >= 0xd800 && code <= 0xdfff) || code == 0xfffe || code == 0xffff;
  return code >= kLeast[length] && code <= 0x10ffff && !reserved ? length : 0;
}

std::string OnlyPrintable(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    if (text.starts_with("\r\n")) text.remove_prefix(1);
    const size_t length = PrintableLength(text);
    out += length > 0 ? text.substr(0, length) : "\uFFFD";
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return out;
}

std::string OnOneLine(std::string_view text) {
  std::string line = OnlyPrintable(text);
  std::replace(line.begin(), line.end(), '\n', ' ');
  return line;
}

// More backticks than any run in `text`.
std::string FenceFor(std::string_view text, size_t least) {
  size_t run = 0;
  for (const char c : text) {
    run = c == '`' ? run + 1 : 0;
    least = std::max(least, run + 1);
  }
  std::string fence(least, '`');
  return fence;
}

}  // namespace

std::string EscapeMarkup(std::string_view text) {
  constexpr std::string_view kSpecial = "&<>\"'";
  constexpr std::array<std::string_view, 5> kEntities = {"&amp;", "&lt;", "&gt;", "&quot;",
                                                         "&#39;"};
  std::string out;
  for (const char c : OnlyPrintable(text)) {
    const size_t special = kSpecial.find(c);
    out += special == std::string_view::npos ? std::string_view(&c, 1) : kEntities[special];
  }
  return out;
}

std::string EscapeMarkdown(std::string_view text) {
  constexpr std::string_view kSpecial = "\\`*_[]<>|~#&$@";
  const auto in_word = [](char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0; };
  const std::string line = OnOneLine(text);
  std::string out;
  for (size_t i = 0; i < line.size(); ++i) {
    // An underscore inside a word means nothing to Markdown, and names are full of them.
    const bool harmless = line[i] == '_' && i > 0 && in_word(line[i - 1]) && in_word(line[i + 1]);
    if (!harmless && kSpecial.find(line[i]) != std::string_view::npos) out += '\\';
    out += line[i];
  }
  return out;
}

std::string MarkdownCode(std::string_view text) {
  const std::string line = OnOneLine(text), fence = FenceFor(line, 1);
  const std::string padding = fence.size() > 1 || line.empty() ? " " : "";
  return fence + padding + line + padding + fence;
}

std::string MarkdownBlock(std::string_view text, std::string_view language) {
  const std::string body = OnlyPrintable(text), fence = FenceFor(body, 3);
  return fence + std::string(language) + "\n" + body + (body.ends_with('\n') ? "" : "\n") + fence +
         "\n";
}

}  // namespace dumplens::report
