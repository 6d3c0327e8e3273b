// Host reports in the ledger. These are for its thread.
#pragma once

#include "batch/fleet/host_report.h"
#include "store/ledger/database.h"

namespace tidemark {

using PartsByKey = std::map<std::string, ReportParts>;

// With its workers, all or nothing. An error's code is E2BIG if the key has too many of those.
Status store_report(Database& database, const HostReport& report);
Status forget_reports(Database& database, const std::string& key);

Result<PartsByKey> load_parts(Database& database);
// The newest `limit` as a JSON list of {received_at, record}, oldest first.
Result<std::string> report_history(Database& database, const std::string& key, std::size_t limit);
// [time, fullness, idle, running] of each reading, oldest first.
Result<Json> reading_history(Database& database, const std::string& key);

}  // namespace tidemark
