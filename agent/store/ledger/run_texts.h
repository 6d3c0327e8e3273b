// Stored runs as the JSON text that they are, for replies that need not parse them.
#pragma once

#include "store/ledger/ledger.h"

namespace tidemark {

// As in StoredRun. What was not asked for is empty.
struct RunText {
  std::string summary;
  std::string series;
  std::string lists;
  // With a summary alone: [outcome, duration, CPU time, peak memory, peak RSS].
  std::string figures;
};

// The runs that Ledger::runs gives.
Result<std::vector<RunText>> load_run_texts(Database& database, const JobKey& job,
                                            Ledger::Parts parts, std::size_t limit,
                                            const std::optional<std::string>& run_id = {});

}  // namespace tidemark
