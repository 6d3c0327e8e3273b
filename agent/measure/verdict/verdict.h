#pragma once

#include <cstdint>
#include <string_view>

#include "measure/verdict/crew.h"
#include "measure/verdict/span.h"

namespace tidemark {

// In order of rank.
enum class Verdict : std::uint8_t {
  saturated,
  starved,
  high_cpu,
  idle,
  single_threaded,
  uneven,
  light,
  all_busy,
  balanced
};

std::string_view name_of(Verdict verdict);
// "ok", "info" or "warning".
std::string_view severity_of(Verdict verdict);

// Whether the condition of a verdict is met, whatever outranks it. `crew` is of the span's threads.
bool holds(Verdict verdict, const Span& span, const Crew& crew);
// The first that holds.
Verdict judge(const Span& span, const Crew& crew);

}  // namespace tidemark
