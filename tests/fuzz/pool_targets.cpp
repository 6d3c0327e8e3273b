#include <sstream>

#include "batch/fleet/host_report.h"
#include "batch/query.h"
#include "fuzz/targets.h"

namespace tidemark::fuzz {
namespace {

template <typename Tally>
Result<Tally> tally_from(std::string_view output, Result<Tally> (*parse)(std::istream&)) {
  // NOLINTNEXTLINE(misc-const-correctness): `parse` reads from it.
  std::istringstream stream{std::string(output)};
  auto tally = parse(stream);
  require(accepted(tally) || is_printable(tally.error().message));
  return tally;
}

// Whatever a client prints, the reading adds up, and the daemon takes it.
void require_sound_reading(const std::string& scheduler, const Result<SlotTally>& slots,
                           const Result<QueueTally>& queue) {
  const Moment moment = from_unix_time(1.8e9);
  if (slots) {
    require(slots->claimed + slots->unclaimed <= slots->total());
    require(slots->claimed_cores <= slots->cores);
  }
  const DatedReading report{.reading = pool_reading(scheduler, slots, queue, moment)};
  require(HostReport::from("pool", {to_json(report)}, moment).has_value());
}

}  // namespace

void slurm_output(std::string_view input) {
  require_sound_reading("slurm", tally_from(input, parse_slurm_nodes),
                        tally_from(input, parse_slurm_jobs));
}

void condor_output(std::string_view input) {
  require_sound_reading("condor", tally_from(input, parse_condor_slots),
                        tally_from(input, parse_condor_schedds));
}

}  // namespace tidemark::fuzz
