#include <algorithm>

#include "core/base/text.h"
#include "tools/cli/command.h"

namespace dumplens::cli {
namespace {

constexpr std::string_view kManualOpening = R"(.SH NAME
dumplens \- find the operator that broke a training run
.SH SYNOPSIS
.B dumplens
.I COMMAND
.RI [ OPTIONS ]
.br
.B dumplens\-relay
.RI [ OPTIONS ]
.SH DESCRIPTION
Dumplens reads the tensors that a training run dumped, and says which operator went wrong, why,
and on which source line.
.I DUMP
is a folder, an archive or a single file.
Progress and warnings go to standard error.
.PP
.B dumplens\-relay
joins a running MindSpore job to the page; its
.B \-\-help
lists its options.
)";

constexpr std::string_view kManualClosing = R"(.SH EXIT STATUS
.TP
.B 0
Nothing is wrong.
.TP
.B 1
A fault or a watchpoint hit was found.
.TP
.B 2
The question could not be answered.
.SH SEE ALSO
The full manual is installed in
.IR share/doc/dumplens .
)";

std::string Roff(std::string_view text) {
  std::string roff = "\\&";  // Keeps a leading dot from being a request.
  for (const char c : text) {
    if (c == '\\' || c == '-') roff += '\\';
    roff += c == '\'' ? std::string("\\(aq") : std::string(1, c == '\\' ? 'e' : c);
  }
  return roff;
}

std::string OptionsInRoff(const std::vector<Option>& options) {
  std::string roff;
  for (const Option& option : options) {
    std::string names;
    for (const std::string_view name : Split(option.names, ',')) {
      names += fmt::format("{}\\fB{}\\fR", names.empty() ? "" : ", ", Roff(name));
    }
    if (option.names.starts_with('-') && option.type != Option::Type::kFlag) {
      const bool is_number =
          option.type == Option::Type::kInteger || option.type == Option::Type::kNumber;
      names += is_number ? " \\fINUMBER\\fR" : " \\fITEXT\\fR";
    }
    roff += fmt::format(".TP\n{}\n{}\n", names, Roff(option.help));
  }
  return roff;
}

std::string CommandInRoff(const Command& command) {
  std::string roff = fmt::format(".SS dumplens {}\n{}.\n{}.PP\n.EX\n", command.name,
                                 Roff(command.summary), OptionsInRoff(command.options));
  for (const std::string_view example : command.examples) roff += Roff(example) + '\n';
  return roff + ".EE\n";
}

Result<Exit> RunManual(Invocation& /*invocation*/) {
  std::vector<Command> commands = Registration::All();
  std::sort(commands.begin(), commands.end(),
            [](const Command& a, const Command& b) { return a.name < b.name; });
  std::string page = fmt::format(".TH DUMPLENS 1 \"\" \"Dumplens {}\"\n{}.SH COMMANDS\n",
                                 DUMPLENS_VERSION, kManualOpening);
  for (const Command& command : commands) page += CommandInRoff(command);
  page += ".SH OPTIONS OF EVERY COMMAND\n" + OptionsInRoff(CommonOptions());
  page += kManualClosing;
  fmt::print("{}", page);
  return Exit::kNothingWrong;
}

const Registration kManual({
    .name = "manual",
    .summary = "Print the manual page, made from these commands' own definitions",
    .examples = {"dumplens manual | man -l -"},
    .run = RunManual,
});

}  // namespace
}  // namespace dumplens::cli
