// libFuzzer's entry points. $TIDEMARK_FUZZ_TARGET names the target.
#include <sys/stat.h>

#include <map>

#include "base/text.h"
#include "fuzz/targets.h"

namespace tidemark::fuzz {
namespace {

using Target = void (*)(std::string_view);

Target chosen_target() {
  const std::map<std::string, Target> targets{
      {"bridge", bridge_reports}, {"condor", condor_output},
      {"config", config},         {"crontab", crontab},
      {"dag", dag_file},          {"duration", duration},
      {"env_file", env_file},     {"framing", framing},
      {"iso_time", iso_time},     {"proc", proc_files},
      {"redaction", redaction},   {"requests", requests},
      {"schedule", schedule},     {"size", size},
      {"slurm", slurm_output},    {"time_format", time_format}};
  const auto found = targets.find(environment("TIDEMARK_FUZZ_TARGET"));
  require(found != targets.end());
  // What a configuration can reach, and the zone of a schedule that names none.
  std::ignore = own_folder();
  clearenv();
  setenv("TZ", "UTC", 1);
  umask(S_IRWXG | S_IRWXO);
  return found->second;
}

}  // namespace
}  // namespace tidemark::fuzz

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  static const auto target = tidemark::fuzz::chosen_target();
  target({data, size});
  return 0;
}
