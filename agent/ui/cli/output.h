// Where a program's reports and errors go.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "base/files.h"
#include "exec/user.h"
#include "model/record.h"
#include "ui/text/table.h"

namespace tidemark {

inline bool is_stdout(const std::optional<std::string>& path) {
  return path == "-" || path == "/dev/stdout";
}

// A file or a standard stream that a report will be written to.
class Destination {
 public:
  // With no path, the descriptor `standard` is used. A file is created if need be, with the rights
  // of `owner`, but keeps its contents until clear().
  static Result<Destination> open(const std::optional<std::string>& path, int standard,
                                  const std::optional<User>& owner = {});

  Status clear();
  Status write(std::string_view text);
  Status close();
  // Writes `text`, and closes.
  Status finish(std::string_view text);

  [[nodiscard]] bool is_file() const { return is_file_; }
  [[nodiscard]] bool same_file_as(const Destination& other) const;
  // Colour on a terminal only, and not under NO_COLOR.
  [[nodiscard]] TextStyle style() const;

 private:
  [[nodiscard]] Status name_in_error(const Status& status) const;

  Fd fd_;
  std::string name_;
  bool is_file_ = false;
};

enum class Format : std::uint8_t { summary, json, snakemake };

struct OutputOptions {
  Format format = Format::summary;
  bool tree = false;
  std::optional<std::string> path;
  std::optional<std::string> trace_path;
  std::optional<std::string> html_path;
};

// The report, the trace and the page of one run. They are opened first, so that no run is wasted on
// a typo.
class Outputs {
 public:
  static Result<Outputs> open(const OutputOptions& options, int standard,
                              const std::optional<User>& owner);

  // Empties the files, so that a report from before is never taken for this run's.
  Status clear();
  Status write(const RunRecord& record);

  // A caller whose report is not one run record, such as a DAG, writes the files itself.
  Destination& report_file() { return report_; }
  std::optional<Destination>& trace_file() { return trace_; }
  std::optional<Destination>& page_file() { return page_; }

  // Whether stderr is to carry a JSON record, and nothing else of ours.
  [[nodiscard]] bool json_on_stderr() const {
    return options_.format == Format::json && !options_.path;
  }

 private:
  [[nodiscard]] std::string report(const RunRecord& record) const;
  Status write_trace(const RunRecord& record);

  OutputOptions options_;
  Destination report_;
  std::optional<Destination> trace_;
  std::optional<Destination> page_;
};

// Prints "agent: MESSAGE" as one line on stderr.
void complain(std::string_view message);

// The body of each program's main(). Any failure becomes one line on stderr and the status 125.
int run_program(Result<int> (*body)(std::span<char*>), int count, char** arguments);

}  // namespace tidemark
