#include "base/units.h"
#include "ui/text/report.h"

namespace tidemark {
namespace {

std::string mebibytes(std::optional<Bytes> size) {
  return size ? fmt::format("{:.2f}", static_cast<double>(*size) / kMiB) : "NA";
}

// As Python prints a timedelta.
std::string clock_time(Seconds duration) {
  const auto whole = static_cast<long>(duration.count());
  const long days = whole / 86400;
  return (days > 0 ? fmt::format("{} day{}, ", days, days > 1 ? "s" : "") : "") +
         fmt::format("{}:{:02}:{:02}", whole / 3600 % 24, whole / 60 % 60, whole % 60);
}

}  // namespace

// The sum of PSS is each page once, so max_pss is our peak. VMS and USS are not measured.
std::string format_snakemake(const RunRecord& record) {
  const Seconds wall = record.duration.value_or(Seconds());
  std::string figures = "NA\tNA\tNA\tNA\tNA\tNA\tNA\tNA";
  if (const auto& used = record.resources) {
    const Seconds cpu = used->cpu_total_seconds.value_or(Seconds());
    figures = fmt::format("{}\tNA\tNA\t{}\t{}\t{}\t{:.2f}\t{:.2f}", mebibytes(used->max_rss_bytes),
                          mebibytes(used->max_memory_bytes), mebibytes(used->storage_read_bytes),
                          mebibytes(used->storage_written_bytes), 100 * cpu / wall, cpu.count());
  }
  return fmt::format(
      "s\th:m:s\tmax_rss\tmax_vms\tmax_uss\tmax_pss\tio_in\tio_out\tmean_load\tcpu_time\n"
      "{:.4f}\t{}\t{}\n",
      wall.count(), clock_time(wall), figures);
}

}  // namespace tidemark
