#pragma once

#include <algorithm>

#include "tidemark/run_record.h"

namespace tidemark {

inline CpuTimes& operator+=(CpuTimes& sum, const CpuTimes& more) {
  return sum = {sum.run + more.run, sum.system + more.system, sum.wait + more.wait};
}

// Stops at zero. The kernel's part is an estimate, which can move either way between readings.
inline CpuTimes operator-(const CpuTimes& later, const CpuTimes& earlier) {
  const Seconds run = std::max(later.run - earlier.run, Seconds::zero());
  return {run, std::clamp(later.system - earlier.system, Seconds::zero(), run),
          std::max(later.wait - earlier.wait, Seconds::zero())};
}

inline CpuTimes operator*(const CpuTimes& times, double factor) {
  return {times.run * factor, times.system * factor, times.wait * factor};
}

// Nothing is no part of anything.
inline double part_of(Seconds part, Seconds whole) {
  return whole > Seconds::zero() ? part / whole : 0;
}

}  // namespace tidemark
