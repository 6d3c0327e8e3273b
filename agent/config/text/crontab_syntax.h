// The lines of a crontab.
#pragma once

#include <string>
#include <vector>

#include "config/text/lines.h"

namespace tidemark {

// It sets a variable, or else it is a job.
struct CrontabLine {
  Place place;
  std::string_view variable;
  std::string schedule;
  std::string_view rest;  // The variable's value, or all that follows the schedule.
};

struct CommandAndInput {
  std::string command;
  std::string input;
};

// Without comments and blank lines. They refer to `text` and `path`.
std::vector<CrontabLine> split_crontab(std::string_view text, std::string_view path);

// Removes the first word from `text`, with the blanks after it.
std::string_view take_word(std::string_view& text);

// The first % that is not escaped ends the command, and each one after it is a newline.
CommandAndInput split_at_percent(std::string_view text);

}  // namespace tidemark
