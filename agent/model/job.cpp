#include "model/job.h"

#include "base/identity.h"
#include "model/scalars.h"

namespace tidemark {

RunHeader RunHeader::of(const JobKey& key, std::string trigger, Moment started_at) {
  return {{new_run_id(), std::move(trigger)}, key.name, key.origin, started_at, key.owner};
}

Status RunHeader::after_read() const {
  if (run_id.empty() || job.empty() || started_at == Moment())
    return fail("that is not a run's header");
  return {};
}

Run Run::unended(const RunHeader& header, Outcome outcome, std::string why) {
  return {header, {.outcome = outcome, .error = std::move(why), .started_at = header.started_at}};
}

// Any user may send a run, and its figures go into sums that must never fall.
Status Run::after_read() const {
  if (!outcome || !started_at) return fail("that is not a run record");
  for (const auto time : {duration, used(&Resources::cpu_total_seconds),
                          used(&Resources::cpu_user_seconds), used(&Resources::cpu_system_seconds)})
    if (time && (time->count() < 0 || time->count() > kLargestFigure))
      return fail("a run's times must be from 0 to {:g} seconds", kLargestFigure);
  return {};
}

KeptOutput::KeptOutput(std::string_view out, std::string_view err, Bytes dropped)
    : dropped_(dropped) {
  std::string packed = fmt::format("{} {}\n", out.size(), dropped);
  const std::size_t head = packed.size();
  packed.reserve(head + out.size() + err.size());
  packed_ = std::make_shared<const std::string>(std::move(packed.append(out).append(err)));
  const std::string_view streams = std::string_view(*packed_).substr(head);
  out_ = streams.substr(0, out.size());
  err_ = streams.substr(out.size());
}

KeptOutput KeptOutput::unpack(std::string packed) {
  constexpr std::size_t kLongestHead = 64;
  if (packed.starts_with('{')) {
    const auto text = from_json<OutputText>(packed);
    return text ? KeptOutput(text->stdout_, text->stderr_, text->dropped_bytes) : KeptOutput();
  }
  KeptOutput output;
  output.packed_ = std::make_shared<const std::string>(std::move(packed));
  const std::string_view whole = *output.packed_;
  const std::size_t end = whole.substr(0, kLongestHead).find('\n');
  if (end == std::string_view::npos) return {};
  const auto numbers = split(whole.substr(0, end));
  const std::string_view streams = whole.substr(end + 1);
  const auto out_size = numbers.size() == 2 ? to_number<std::size_t>(numbers[0]) : std::nullopt;
  if (!out_size || *out_size > streams.size()) return {};
  output.out_ = streams.substr(0, *out_size);
  output.err_ = streams.substr(*out_size);
  output.dropped_ = to_number<Bytes>(numbers[1]).value_or(0);
  return output;
}

}  // namespace tidemark
