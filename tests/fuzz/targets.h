// Each target gives any bytes to a parser, and aborts if a property of the result does not hold.
// An exception that escapes is a failure too.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <source_location>
#include <string>
#include <string_view>

#include "base/json.h"
#include "base/result.h"

namespace tidemark::fuzz {

void require(bool holds, std::source_location where = std::source_location::current());

// Says whether there is a value. If not, there must be a message.
template <typename Value>
bool accepted(const Result<Value>& result) {
  require(result || !result.error().message.empty());
  return result.has_value();
}

// For text that is shown as it is: one line, with nothing that a terminal would act on.
bool is_printable(std::string_view text);
// An object or a list, as the daemon would take it from anyone.
std::optional<Json> json_in(std::string_view text);
// Of this process's own, under $TMPDIR.
const std::string& own_folder();
// In that folder. Gives the full path.
std::string write_own_file(const std::string& name, std::string_view text);

void size(std::string_view input);
void duration(std::string_view input);
void time_format(std::string_view input);
void iso_time(std::string_view input);
void redaction(std::string_view input);

void schedule(std::string_view input);

void env_file(std::string_view input);
void crontab(std::string_view input);
void config(std::string_view input);
void dag_file(std::string_view input);

void proc_files(std::string_view input);
void slurm_output(std::string_view input);
void condor_output(std::string_view input);

void framing(std::string_view input);
void bridge_reports(std::string_view input);
void requests(std::string_view input);

}  // namespace tidemark::fuzz
