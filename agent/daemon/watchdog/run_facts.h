// A stored run, as the rules and the reports need it.
#pragma once

#include "store/ledger/ledger.h"
#include "tidemark/watch.h"

namespace tidemark {

// `summary` is the run's, parsed. Anyone may have written it.
EndedRun as_ended(const StoredRun& run, const Json& summary);

struct RunFacts {
  Json record;  // Null where there is no run. It has only the fields that reports use.
  Json peak = Json::array();  // The programs that made it, largest first: {"name", "bytes"}.
  std::string stdout_tail;
  std::string stderr_tail;

  static RunFacts of(const StoredRun& run);
  static RunFacts of(const Json& whole_record, const KeptOutput& output);
  static RunFacts so_far(const std::string& run_id, const RunSize& size);

  // As an alert in the API has it.
  [[nodiscard]] Json size() const;
  // What a reporter is sent.
  [[nodiscard]] Json report(const JobKey& job, const std::string& event) const;
};

}  // namespace tidemark
