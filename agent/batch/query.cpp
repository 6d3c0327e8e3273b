#include "batch/query.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <limits>

#include "base/units.h"
#include "exec/subprocess.h"

namespace tidemark {
namespace {

// A client's output as a stream, which ends early at its timeout.
class ClientOutput : public std::streambuf {
 public:
  explicit ClientOutput(Subprocess& client) : client_(client) {}

 private:
  int_type underflow() override {
    const std::size_t count = client_.read_some(buffer_);
    setg(buffer_.data(), buffer_.data(), buffer_.data() + count);
    return count > 0 ? traits_type::to_int_type(buffer_.front()) : traits_type::eof();
  }

  Subprocess& client_;
  std::array<char, 64 * kKiB> buffer_{};
};

std::vector<std::string> client_environment() {
  constexpr std::array kWithheld{"SINFO_", "SQUEUE_", "SLURM_TIME_FORMAT=", "TIDEMARK_"};
  std::vector<std::string> variables{"SLURM_TIME_FORMAT=%s"};  // Unix time has no zone.
  for (char* const* entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    if (std::ranges::none_of(kWithheld, [&](auto start) { return variable.starts_with(start); }))
      variables.emplace_back(variable);
  }
  return variables;
}

}  // namespace

Status run_query(std::vector<std::string> arguments, Seconds timeout, const OutputParser& parse) {
  const std::string program = arguments.front();
  Subprocess client = TRY(
      Subprocess::start({.arguments = std::move(arguments), .environment = client_environment()},
                        {.timeout = timeout, .streams_output = true}));
  ClientOutput bytes(client);
  std::istream output(&bytes);
  const Status parsed = parse(output);
  output.clear();
  output.ignore(std::numeric_limits<std::streamsize>::max());

  TRY(client.wait());
  if (!parsed) return fail("{} printed {}", program, parsed.error().message);
  return {};
}

}  // namespace tidemark
