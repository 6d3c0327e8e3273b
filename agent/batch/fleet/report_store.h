// Host reports in the ledger. These are for the store's thread.
#pragma once

#include "batch/fleet/host_report.h"
#include "model/fleet_views.h"
#include "store/ledger/database.h"

namespace tidemark {

// With its jobs, all or nothing. The error is of the kind `too_large` if the key has too many.
Status store_report(Database& database, const HostReport& report);
Status forget_reports(Database& database, const std::string& key);

Result<PartsByKey> load_parts(Database& database);
// The newest `limit`, oldest first.
Result<ReportHistory> report_history(Database& database, const std::string& key, std::size_t limit);
// A point for each reading, oldest first.
Result<std::vector<PoolPoint>> reading_history(Database& database, const std::string& key);

}  // namespace tidemark
