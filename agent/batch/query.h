// Runs a batch system's client, and reads its output as it comes.
#pragma once

#include <functional>
#include <istream>
#include <string>
#include <vector>

#include "base/result.h"
#include "tidemark/types.h"

namespace tidemark {

using OutputParser = std::function<Status(std::istream&)>;

// A client that fails, or that has not ended in time, is an error whatever it printed. No variable
// of ours reaches it that would filter its output, or that holds a token.
Status run_query(std::vector<std::string> arguments, Seconds timeout, const OutputParser& parse);

template <typename Value>
Result<Value> query_for(std::vector<std::string> arguments, Seconds timeout,
                        Result<Value> (*parse)(std::istream&)) {
  Result<Value> value;
  TRY(run_query(std::move(arguments), timeout, [&](std::istream& output) {
    value = parse(output);
    return value ? Status() : tl::unexpected(value.error());
  }));
  return value;
}

}  // namespace tidemark
