#include "config/text/job_name.h"

#include "base/text.h"
#include "config/text/lines.h"

namespace tidemark {

Status check_job_name(std::string_view name) {
  constexpr std::size_t kLongest = 128;
  if (name.size() > kLongest)
    return fail("the job name '{}' is too long; the most is {} characters", printable(name, 40),
                kLongest);
  if (!is_word(name, "_-.") || name.starts_with('-') || name.starts_with('.'))
    return fail(
        "'{}' is not a job name; use A-Z, a-z, 0-9, '_' and, after the first character, '-' and "
        "'.'",
        printable(name));
  return {};
}

}  // namespace tidemark
