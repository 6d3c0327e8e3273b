#include "ui/cli/output.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/json.h"
#include "base/text.h"
#include "exec/output/background_writer.h"
#include "exec/spawn.h"
#include "ui/text/report.h"
#include "ui/web/html_report.h"

namespace tidemark {

Result<Destination> Destination::open(const std::optional<std::string>& path, int standard,
                                      const std::optional<User>& owner) {
  Destination destination;
  if (!path || is_stdout(path) || path == "/dev/stderr") {
    if (path) standard = is_stdout(path) ? STDOUT_FILENO : STDERR_FILENO;
    destination.name_ = standard == STDOUT_FILENO ? "stdout" : "stderr";
    destination.fd_ = Fd(fcntl(standard, F_DUPFD_CLOEXEC, 0));
    return destination;
  }
  const ActingAs acting = TRY(ActingAs::begin(owner));
  destination.name_ = *path;
  destination.fd_ = TRY(open_file(*path, O_WRONLY | O_CREAT | O_APPEND));
  struct stat status{};
  destination.is_file_ = fstat(destination.fd_.get(), &status) == 0 && S_ISREG(status.st_mode);
  return destination;
}

Status Destination::name_in_error(const Status& status) const {
  if (status) return {};
  return fail("cannot write to {}: {}", name_, std::strerror(status.error().code));
}

Status Destination::clear() {
  if (!is_file_) return {};
  if (ftruncate(fd_.get(), 0) != 0) return fail_errno("cannot empty {}", name_);
  // ext4 and others flush a file at the first close after a truncation, so close it while empty.
  std::ignore = open_file(path_of(fd_), O_WRONLY);
  return {};
}

Status Destination::write(std::string_view text) {
  return name_in_error(is_file_ ? write_all(fd_.get(), text) : write_to_reader(fd_.get(), text));
}

Status Destination::close() { return name_in_error(fd_.close()); }

Status Destination::finish(std::string_view text) {
  TRY(write(text));
  return close();
}

bool Destination::same_file_as(const Destination& other) const {
  struct stat ours{};
  struct stat theirs{};
  return is_file_ && fstat(fd_.get(), &ours) == 0 && fstat(other.fd_.get(), &theirs) == 0 &&
         ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
}

TextStyle Destination::style() const {
  winsize window{};
  if (ioctl(fd_.get(), TIOCGWINSZ, &window) != 0) return {.colour = false, .columns = 120};
  const bool refused = !environment("NO_COLOR").empty() || environment("TERM") == "dumb";
  return {.colour = !refused, .columns = window.ws_col > 0 ? window.ws_col : TextStyle().columns};
}

Result<Outputs> Outputs::open(const OutputOptions& options, int standard,
                              const std::optional<User>& owner) {
  if (options.tree && options.format == Format::snakemake)
    return fail("--tree cannot go into snakemake's format");
  Outputs outputs;
  outputs.options_ = options;
  outputs.report_ = TRY(Destination::open(options.path, standard, owner));
  if (options.trace_path) {
    outputs.trace_ = TRY(Destination::open(options.trace_path, standard, owner));
    if (options.trace_path == options.path || outputs.trace_->same_file_as(outputs.report_))
      return fail("the report and the trace need a file each");
  }
  if (!options.html_path) return outputs;
  const Destination& page =
      outputs.page_.emplace(TRY(Destination::open(options.html_path, standard, owner)));
  if (options.html_path == options.path || options.html_path == options.trace_path ||
      page.same_file_as(outputs.report_) || (outputs.trace_ && page.same_file_as(*outputs.trace_)))
    return fail("--html needs a file of its own");
  return outputs;
}

Status Outputs::clear() {
  TRY(report_.clear());
  if (page_) TRY(page_->clear());
  return trace_ ? trace_->clear() : Status();
}

std::string Outputs::report(const RunRecord& record) const {
  if (options_.format == Format::json) return to_json(record) + '\n';
  if (options_.format == Format::snakemake) return format_snakemake(record);
  const TextStyle style = report_.style();
  const bool tree = options_.tree && record.resources;
  return (tree ? format_process_tree(*record.resources, style) + '\n' : "") +
         format_summary(record, style);
}

Status Outputs::write_trace(const RunRecord& record) {
  if (!trace_) return {};
  Status traced;
  format_trace(record, [&](std::string_view piece) {
    if (traced) traced = trace_->write(piece);
  });
  return traced ? trace_->close() : traced;
}

// Each file is written even if another fails.
Status Outputs::write(const RunRecord& record) {
  const Status traced = write_trace(record);
  const Status paged =
      page_ ? page_->finish(format_html(HtmlReport::run, to_json(record) + '\n')) : Status();
  TRY(report_.finish(report(record)));
  return traced ? paged : traced;
}

void complain(std::string_view message) {
  std::ignore = write_to_reader(STDERR_FILENO, fmt::format("agent: {}\n", printable(message)));
}

int run_program(Result<int> (*body)(std::span<char*>), int count, char** arguments) {
  // A placeholder takes the number of each closed standard stream, so that no file of ours does.
  // A command still finds the stream closed, and a write to it still fails.
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd)
    if (fcntl(fd, F_GETFD) < 0) open("/", O_PATH | O_CLOEXEC);
  try {
    const auto status = body({arguments, static_cast<std::size_t>(count)});
    if (status) return *status;
    complain(status.error().message);
  } catch (const std::exception& error) {
    complain(error.what());
  }
  return kOwnErrorStatus;
}

}  // namespace tidemark
