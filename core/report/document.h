#pragma once

#include <string>
#include <variant>
#include <vector>

// The little structure that a report's summary needs, so that it is worded once and written as
// both HTML and Markdown. All strings are plain text.
namespace dumplens::report {

struct Span {
  std::string text;
  bool is_code = false;
};
using Line = std::vector<Span>;

inline Span CodeSpan(std::string text) { return {std::move(text), true}; }

struct Heading {
  int level;
  std::string text;
};
struct Verdict {
  std::string text;
};
struct Paragraph {
  std::string text;  // Line breaks are kept.
};
struct List {
  std::vector<Line> items;
};
struct Table {
  std::vector<std::vector<std::string>> rows;  // The first holds the headings.
};
struct Listing {
  std::string text;
  std::string language = {};
};

using Block = std::variant<Heading, Verdict, Paragraph, List, Table, Listing>;
using Document = std::vector<Block>;

std::string ToHtml(const Document& document);
std::string ToMarkdown(const Document& document);

}  // namespace dumplens::report
