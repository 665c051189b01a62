#include "core/report/document.h"

#include <fmt/core.h>

#include "core/base/text.h"
#include "core/report/escape.h"

namespace dumplens::report {
namespace {

std::string Element(std::string_view tag, std::string_view text) {
  return fmt::format("<{0}>{1}</{0}>", tag, EscapeMarkup(text));
}

struct HtmlWriter {
  std::string operator()(const Heading& heading) const {
    return Element(fmt::format("h{}", heading.level), heading.text);
  }
  std::string operator()(const Verdict& verdict) const {
    return fmt::format(
        R"(<p id="verdict" class="report-verdict" role="status" aria-busy="false">{}</p>)",
        EscapeMarkup(verdict.text));
  }
  std::string operator()(const Paragraph& paragraph) const { return Element("p", paragraph.text); }
  std::string operator()(const Listing& listing) const { return Element("pre", listing.text); }

  std::string operator()(const List& list) const {
    std::string html = "<ul>\n";
    for (const Line& item : list.items) {
      html += "<li>";
      for (const Span& span : item) {
        html += span.is_code ? Element("code", span.text) : EscapeMarkup(span.text);
      }
      html += "</li>\n";
    }
    return html + "</ul>";
  }

  std::string operator()(const Table& table) const {
    std::string html = "<table>\n";
    for (const auto& row : table.rows) {
      html += "<tr>";
      for (const std::string& cell : row)
        html += Element(&row == table.rows.data() ? "th" : "td", cell);
      html += "</tr>\n";
    }
    return html + "</table>";
  }
};

struct MarkdownWriter {
  std::string operator()(const Heading& heading) const {
    // An issue has its own title, so headings start lower.
    return fmt::format("{} {}\n", std::string(static_cast<size_t>(heading.level) + 1, '#'),
                       EscapeMarkdown(heading.text));
  }
  std::string operator()(const Verdict& verdict) const {
    return fmt::format("**{}**\n", EscapeMarkdown(verdict.text));
  }
  std::string operator()(const Listing& listing) const {
    return MarkdownBlock(listing.text, listing.language);
  }

  std::string operator()(const Paragraph& paragraph) const {
    std::string text;
    for (const std::string_view line : Split(paragraph.text, '\n')) {
      const std::string escaped = EscapeMarkdown(Trim(line));
      const bool would_be_markup = escaped.find_first_of("-+=") == 0;
      text += (would_be_markup ? "\\" : "") + escaped + "\n";
    }
    return text;
  }

  std::string operator()(const List& list) const {
    std::string text;
    for (const Line& item : list.items) {
      text += "- ";
      for (const Span& span : item) {
        text += span.is_code ? MarkdownCode(span.text) : EscapeMarkdown(span.text);
      }
      text += "\n";
    }
    return text;
  }

  std::string operator()(const Table& table) const {
    std::string text;
    for (const auto& row : table.rows) {
      for (const std::string& cell : row) text += "| " + EscapeMarkdown(cell) + " ";
      text += "|\n";
      if (&row != table.rows.data()) continue;
      for (size_t i = 0; i < row.size(); ++i) text += "|---";
      text += "|\n";
    }
    return text;
  }
};

template <class Writer>
std::string WriteBlocks(const Document& document, Writer writer) {
  std::string text;
  for (const Block& block : document)
    text += (text.empty() ? "" : "\n") + std::visit(writer, block);
  return text;
}

}  // namespace

std::string ToHtml(const Document& document) { return WriteBlocks(document, HtmlWriter()); }

std::string ToMarkdown(const Document& document) { return WriteBlocks(document, MarkdownWriter()); }

}  // namespace dumplens::report
