#include <unistd.h>

#include "base/json.h"
#include "base/text.h"
#include "ui/text/report.h"

namespace tidemark {

// Scripts parse these three, so they are GNU time's to the letter.
const std::string_view kDefaultTimeFormat =
    "%Uuser %Ssystem %Eelapsed %PCPU (%Xavgtext+%Davgdata %Mmaxresident)k\n"
    "%Iinputs+%Ooutputs (%Fmajor+%Rminor)pagefaults %Wswaps";
const std::string_view kPortableTimeFormat = "real %e\nuser %U\nsys %S";
const std::string_view kVerboseTimeFormat =
    "\tCommand being timed: \"%C\"\n"
    "\tUser time (seconds): %U\n"
    "\tSystem time (seconds): %S\n"
    "\tPercent of CPU this job got: %P\n"
    "\tElapsed (wall clock) time (h:mm:ss or m:ss): %E\n"
    "\tAverage shared text size (kbytes): %X\n"
    "\tAverage unshared data size (kbytes): %D\n"
    "\tAverage stack size (kbytes): %p\n"
    "\tAverage total size (kbytes): %K\n"
    "\tMaximum resident set size (kbytes): %M\n"
    "\tAverage resident set size (kbytes): %t\n"
    "\tMajor (requiring I/O) page faults: %F\n"
    "\tMinor (reclaiming a frame) page faults: %R\n"
    "\tVoluntary context switches: %w\n"
    "\tInvoluntary context switches: %c\n"
    "\tSwaps: %W\n"
    "\tFile system inputs: %I\n"
    "\tFile system outputs: %O\n"
    "\tSocket messages sent: %s\n"
    "\tSocket messages received: %r\n"
    "\tSignals delivered: %k\n"
    "\tPage size (bytes): %Z\n"
    "\tExit status: %x";

namespace {

long milliseconds(timeval time) { return time.tv_sec * 1000 + time.tv_usec / 1000; }
std::string hundredths(long ms) { return fmt::format("{}.{:02}", ms / 1000, ms % 1000 / 10); }

std::string elapsed_clock(long ms) {
  const long seconds = ms / 1000;
  if (seconds >= 3600)
    return fmt::format("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
  return fmt::format("{}:{:0>5}", seconds / 60, hundredths(ms % 60'000));
}

// The specifiers that print a whole number.
std::map<char, long> counters(const RunRecord& record, const rusage& usage) {
  std::map<char, long> numbers{{'F', usage.ru_majflt},
                               {'I', usage.ru_inblock},
                               {'M', usage.ru_maxrss},
                               {'O', usage.ru_oublock},
                               {'R', usage.ru_minflt},
                               {'W', usage.ru_nswap},
                               {'Z', sysconf(_SC_PAGESIZE)},
                               {'c', usage.ru_nivcsw},
                               {'k', usage.ru_nsignals},
                               {'r', usage.ru_msgrcv},
                               {'s', usage.ru_msgsnd},
                               {'w', usage.ru_nvcsw},
                               {'x', record.exit_code.value_or(0)}};
  // These are averages that Linux has never counted. GNU time prints 0, and scripts expect it.
  for (const char letter : {'D', 'K', 'X', 'p', 't'}) numbers[letter] = 0;
  return numbers;
}

std::string specifier(char letter, const RunRecord& record, const rusage& usage) {
  const auto elapsed = static_cast<long>(record.duration.value_or(Seconds()).count() * 1000);
  const long user = milliseconds(usage.ru_utime);
  const long system = milliseconds(usage.ru_stime);
  switch (letter) {
    case '%':
      return "%";
    case 'C':
      return join(record.command);
    case 'E':
      return elapsed_clock(elapsed);
    case 'e':
      return hundredths(elapsed);
    case 'U':
      return hundredths(user);
    case 'S':
      return hundredths(system);
    case 'P':
      return elapsed > 0 ? fmt::format("{}%", (user + system) * 100 / elapsed) : "?%";
    default:
      break;
  }
  const auto numbers = counters(record, usage);
  return numbers.contains(letter) ? std::to_string(numbers.at(letter)) : std::string{'?', letter};
}

std::string escape(char letter) {
  if (letter == 't') return "\t";
  if (letter == 'n') return "\n";
  if (letter == '\\') return "\\";
  return {'?', '\\', letter};
}

// Takes from `format` one letter, one escape, one specifier or one %{field}.
std::string_view next_token(std::string_view& format) {
  std::size_t length = format[0] == '%' || format[0] == '\\' ? 2 : 1;
  if (const auto close = format.find('}');
      format.starts_with("%{") && close != std::string_view::npos)
    length = close + 1;
  const auto token = format.substr(0, length);
  format.remove_prefix(token.size());
  return token;
}

template <typename Value>
std::string field_text(const Value& value) {
  if constexpr (JsonOptional<Value>)
    return value ? field_text(*value) : "?";
  else if constexpr (std::same_as<Value, Seconds>)
    return fmt::format("{:.6f}", value.count());
  else if constexpr (std::same_as<Value, std::string>)
    return value;
  else
    return to_json(value);
}

// Gives nothing if there is no such field. The long lists and the workers are not offered.
std::optional<std::string> resource_field(const Resources& used, std::string_view wanted) {
  std::optional<std::string> text;
  for_each_field(used, [&]<typename Field>(std::string_view name, const Field& field) {
    if constexpr (!JsonDetail<Field> && !std::same_as<Field, ExtraFields> &&
                  !std::same_as<Field, std::optional<Workers>>)
      if (name == wanted) text = field_text(field);
  });
  return text;
}

bool is_field(std::string_view token) { return token.size() > 2; }
std::string_view field_name(std::string_view token) { return token.substr(2, token.size() - 3); }

}  // namespace

Result<bool> time_format_needs_tree(std::string_view format) {
  bool needed = false;
  while (!format.empty()) {
    const auto token = next_token(format);
    if (!is_field(token)) continue;
    if (!resource_field({}, field_name(token)))
      return fail(
          "there is no field {}; 'agent run --json -- true' shows them all, under resources",
          token);
    needed = true;
  }
  return needed;
}

std::string format_time(std::string_view format, const RunRecord& record, const rusage& usage) {
  std::string text;
  while (!format.empty()) {
    const auto token = next_token(format);
    if (token == "%") return text + '?';  // GNU time stops there, with no line end.
    if (is_field(token))
      text += record.resources ? resource_field(*record.resources, field_name(token)).value_or("?")
                               : "?";
    else if (token.size() == 1)
      text += token;
    else
      text += token[0] == '%' ? specifier(token[1], record, usage) : escape(token[1]);
  }
  return text + '\n';
}

std::string time_failure_line(const RunRecord& record) {
  if (record.signal) return fmt::format("Command terminated by signal {}\n", *record.signal);
  const int status = record.exit_code.value_or(0);
  return status != 0 ? fmt::format("Command exited with non-zero status {}\n", status) : "";
}

}  // namespace tidemark
