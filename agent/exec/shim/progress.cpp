#include "exec/shim/progress.h"

#include "base/units.h"
#include "protocol/wire.h"

namespace tidemark {
namespace {

constexpr Seconds kPause{0.25};  // Between tellings, and between tries to connect.
constexpr Seconds kPatience{5};
// Of each stream of a live run. All of it is redacted and sent anew at each telling.
constexpr Bytes kMostLiveOutput = kMiB;

}  // namespace

std::string new_run_id() {
  const auto since_epoch = std::chrono::system_clock::now().time_since_epoch();
  return fmt::format("{:011x}{:08x}",
                     std::chrono::floor<std::chrono::milliseconds>(since_epoch).count(),
                     arc4random());
}

bool is_settled(const Status& handed) {
  return handed || handed.error().code / 100 == 4;  // An HTTP status, and no errno.
}

Progress::Progress(std::string socket, Json introduction, Meter* meter,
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
  link_->tell(introduction_);
  told_until_ = {};
  told_bytes_ = 0;
  return {};
}

Result<std::string> Progress::ask(Json question, Seconds patience) {
  TRY(connect());
  return link_->ask(std::move(question), patience);
}

KeptOutput Progress::output(Bytes most) const {
  if (output_.empty()) return {};
  return {output_[0].text(most), output_[1].text(most),
          output_[0].kept().dropped(most) + output_[1].kept().dropped(most)};
}

// The series so far, as readings: all of it for a new daemon, and usually just the last.
void Progress::tell_readings() {
  Json readings = Json::array();
  Reading reading;
  for (const SeriesPoint& point : meter_->series().points()) {
    reading = {point.until,
               reading.cpu + (point.until - reading.at) * point.cpu_percent / 100,
               {point.max_rss, point.max_memory}};
    if (reading.at > told_until_ && reading.at < meter_->latest().at)
      readings.push_back(encode(reading));
  }
  readings.push_back(encode(meter_->latest()));
  if (link_->tell({{"tell", "readings"}, {"readings", std::move(readings)}}))
    told_until_ = meter_->latest().at;
}

void Progress::tell_detail() {
  if (meter_ == nullptr || link_->is_sending()) return;
  Resources detail = meter_->peek(now());
  redactor_.hide_in(detail);
  link_->tell({{"tell", "detail"}, {"detail", encode(detail)}});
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
      link_->tell({{"tell", "output"}}, std::string(output(kMostLiveOutput).packed())))
    told_bytes_ = seen;
}

Json Progress::result(const RunRecord& record) const {
  Json json = to_json(record);
  if (!output_.empty() && output_[0].expected().is_wanted())
    json["expect_met"] = output_[0].expected().found() || output_[1].expected().found();
  return {{"record", std::move(json)}};
}

Status Progress::hand_over(const Json& result, const KeptOutput& output, bool spooled) {
  if (link_) link_->was_woken();
  introduction_["ended"] = true;
  TRY(connect());
  link_->send_question({{"ask", "end"}, {"result", result}, {"spooled", spooled}}, kPatience,
                       std::string(output.packed()));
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
