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
namespace {

bool same_file(int one, int other) {
  struct stat first{};
  struct stat second{};
  return fstat(one, &first) == 0 && fstat(other, &second) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino;
}

}  // namespace

Result<Destination> Destination::open(const std::optional<std::string>& path, int standard,
                                      const std::optional<User>& owner) {
  const bool names_stdout = path == "-" || path == "/dev/stdout";
  Destination destination;
  if (!path || names_stdout || path == "/dev/stderr") {
    if (path) standard = names_stdout ? STDOUT_FILENO : STDERR_FILENO;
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

Status Destination::named(const Status& status) const {
  if (status) return {};
  return fail("cannot write to {}: {}", name_, std::strerror(status.error().code));
}

Status Destination::clear() {
  if (!is_file_) return {};
  if (ftruncate(fd_.get(), 0) != 0) return fail_errno("cannot empty {}", name_);
  // ext4 and others start a write-out at the first close after a truncation. This close is free.
  std::ignore = open_file(path_of(fd_), O_WRONLY);
  return {};
}

Status Destination::write(std::string_view text) {
  return named(is_file_ ? write_all(fd_.get(), text) : write_to_reader(fd_.get(), text));
}

Status Destination::close() { return named(fd_.close()); }

bool Destination::same_file_as(const Destination& other) const {
  return is_file_ && same_file(fd_.get(), other.fd_.get());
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

Status Outputs::write_page(const RunRecord& record) {
  if (!page_) return {};
  TRY(page_->write(format_html(HtmlReport::run, to_json(record) + '\n')));
  return page_->close();
}

// Each file is written even if another fails.
Status Outputs::write(const RunRecord& record) {
  const Status traced = write_trace(record);
  const Status paged = write_page(record);
  TRY(report_.write(report(record)));
  TRY(report_.close());
  return traced ? paged : traced;
}

void complain(std::string_view message) {
  std::ignore = write_to_reader(STDERR_FILENO, fmt::format("agent: {}\n", printable(message)));
}

int run_program(Result<int> (*body)(std::span<char*>), int count, char** arguments) {
  // This keeps our own files off the numbers of closed standard streams. A command finds them
  // closed, and a write to one still fails.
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
