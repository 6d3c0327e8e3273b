#include "exec/shim/progress.h"

#include "base/units.h"

namespace tidemark {
namespace {

constexpr Seconds kPause{0.25};  // Between messages, and between tries to connect.
constexpr Seconds kPatience{5};
constexpr Seconds kRounding{1e-6};
// The limit for each stream of a live run, since every message redacts and sends all of it again.
constexpr Bytes kMostLiveOutput = kMiB;

}  // namespace

Progress::Progress(std::string socket, Introduction introduction, Meter* meter,
                   std::vector<OutputCapture> output, Redactor redactor)
    : socket_(std::move(socket)),
      introduction_(std::move(introduction)),
      meter_(meter),
      output_(std::move(output)),
      redactor_(std::move(redactor)) {}

std::vector<int> Progress::wake_fds() const {
  std::vector<int> fds{link_ ? link_->fd() : -1};
  for (const OutputCapture& stream : output_) fds.push_back(stream.reader());
  return fds;
}

Status Progress::connect() {
  if (link_ && !link_->lost()) return {};
  link_.reset();
  link_ = TRY(DaemonLink::open(socket_));
  link_->tell(is_started_by_us(introduction_.origin) ? op::shim : op::named, introduction_);
  told_until_ = {};
  told_bytes_ = 0;
  return {};
}

std::string Progress::ask_expected(Seconds patience) {
  return link_->ask(op::expect, {introduction_.job, geteuid()}, patience)
      .value_or(PlainText())
      .text;
}

KeptOutput Progress::output(Bytes most) const {
  if (output_.empty()) return {};
  return {output_[0].text(most), output_[1].text(most),
          output_[0].kept().dropped(most) + output_[1].kept().dropped(most)};
}

// Sends the readings that the daemon lacks: usually the latest, but all of them to a new daemon.
void Progress::tell_readings() {
  ReadingList list;
  Reading reading;
  for (const SeriesPoint& point : meter_->series().points()) {
    const Seconds until = point.until.time_since_epoch();
    reading = {until,
               reading.cpu + (until - reading.at) * point.cpu_percent / 100,
               {point.max_rss, point.max_memory}};
    // A point's time is rounded, so the last one may seem to differ from that of its reading.
    if (until > told_until_ + kRounding && until < meter_->latest().at - kRounding)
      list.readings.push_back(reading);
  }
  list.readings.push_back(meter_->latest());
  if (link_->tell(op::readings, list)) told_until_ = meter_->latest().at;
}

void Progress::tell_detail() {
  if (meter_ == nullptr || link_->is_sending()) return;
  RunDetail told{meter_->peek(now())};
  redact(told.detail, redactor_);
  link_->tell(op::detail, told);
  owes_detail_ = false;
}

void Progress::update() {
  Bytes seen = 0;
  for (OutputCapture& stream : output_) {
    stream.close_writer();
    stream.read_available();
    seen += stream.kept().seen();
  }
  owes_detail_ = link_ && (link_->was_woken() || owes_detail_);
  if (owes_detail_) tell_detail();
  const auto has_readings = [&] { return meter_ != nullptr && meter_->latest().at > told_until_; };
  const bool has_news = has_readings() || seen > told_bytes_ || (link_ && link_->lost());
  next_telling_ = has_news ? last_telling_ + kPause : Instant::max();
  if (link_ && link_->is_sending()) next_telling_ = now() + kPause / 10;
  if (now() < next_telling_) return;

  last_telling_ = now();
  next_telling_ = last_telling_ + kPause;
  if (!connect()) return;
  if (has_readings()) tell_readings();
  if (seen > told_bytes_ && !link_->is_sending() &&
      link_->tell(op::output, {}, std::string(output(kMostLiveOutput).packed())))
    told_bytes_ = seen;
}

std::optional<bool> Progress::expect_met() const {
  if (output_.empty() || !output_[0].expected().is_wanted()) return std::nullopt;
  return output_[0].expected().found() || output_[1].expected().found();
}

Status Progress::hand_over(const Run& run, const KeptOutput& output, bool spooled) {
  if (link_) link_->was_woken();
  introduction_.ended = true;
  TRY(connect());
  link_->send_question(op::end, {{run}, spooled}, kPatience, std::string(output.packed()));
  TRY(link_->take_reply());
  return {};
}

void Progress::outlast_writers() {
  link_.reset();
  for (OutputCapture& stream : output_) stream.close_writer();
  while (std::ranges::any_of(output_,
                             [](const OutputCapture& stream) { return stream.reader() >= 0; })) {
    wait_readable(wake_fds(), Instant::max());
    for (OutputCapture& stream : output_) stream.read_available();
  }
}

}  // namespace tidemark
