#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tl/expected.hpp>
#include "tidemark/types.h"

namespace tidemark {

// When a job is due: a cron expression in a time zone, "every 90s" or "@reboot". Cheap to copy.
class Schedule {
 public:
  // `zone` is an IANA name, or empty for the host's. The error is one line for the user.
  static tl::expected<Schedule, std::string> parse(std::string_view text, std::string_view zone);

  // The first due time strictly after `time`. There is none for @reboot or an impossible date.
  // It depends on nothing but `time`: "every" counts from the Unix epoch.
  [[nodiscard]] std::optional<WallTime> next_after(WallTime time) const;

  [[nodiscard]] bool at_reboot() const;
  // Of an "every" schedule.
  [[nodiscard]] std::optional<std::chrono::seconds> period() const;
  [[nodiscard]] std::string zone() const;
  [[nodiscard]] const std::string& text() const;
  // In ISO 8601, with the offset that the schedule's zone has at that time.
  [[nodiscard]] std::string format(WallTime time) const;
  // From ISO 8601. A time without an offset is in the schedule's zone.
  [[nodiscard]] std::optional<WallTime> parse_time(const std::string& text) const;

 private:
  struct Rule;
  std::shared_ptr<const Rule> rule_;
};

}  // namespace tidemark
