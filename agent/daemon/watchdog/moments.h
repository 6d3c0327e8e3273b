#pragma once

#include <string>

#include "model/json.h"
#include "tidemark/watch.h"

namespace tidemark {

inline WallTime wall_now() {
  return std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
}
inline Moment from_unix_time(double seconds) { return Moment(Seconds(seconds)); }
inline double unix_seconds(Moment time) { return time.time_since_epoch().count(); }
inline std::string iso_time(Moment time) {
  return iso_8601(std::chrono::round<std::chrono::microseconds>(time));
}

// It sorts by time, and after any that this thread has made.
std::string new_ordered_id(Moment now);

}  // namespace tidemark
