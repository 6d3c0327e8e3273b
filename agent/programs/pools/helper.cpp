#include <unistd.h>

#include "base/files.h"
#include "exec/confine.h"
#include "gateway/notify/transport.h"
#include "programs/pools/commands.h"

namespace tidemark {
namespace {

Status leave_root(const Json& order) {
  if (!order.contains("uid")) return give_up_privileges({}, {});
  return give_up_privileges(order.at("uid").get<uid_t>(), order.at("gid").get<gid_t>());
}

Result<Json> read_for_daemon(const Json& order) {
  TRY(leave_root(order));
  const BatchPoolQuery query{.pool = order.at("key"),
                             .slurm = order.at("slurm"),
                             .collector = order.at("collector"),
                             .timeout = Seconds(order.at("timeout").get<double>())};
  return Json{{"record", query.collect()}};
}

Result<Json> post_for_daemon(const Json& order) {
  ReportTarget target{.url = order.at("url"), .token = order.at("token")};
  Fd authorities;  // A copy, since perhaps only root may read the file.
  if (const std::string path = order.at("ca_file"); !path.empty()) {
    const std::string certificates = TRY(read_file(path));
    authorities = TRY(file_holding(certificates));
    target.ca_file = path_of(authorities);
  }
  TRY(leave_root(order));
  TRY(send_host_report(target, order.at("key"), dump(order.at("record")),
                       Seconds(order.at("timeout").get<double>())));
  return Json::object();
}

}  // namespace

Result<int> run_errand() {
  const Json order = Json::parse(TRY(read_all(STDIN_FILENO)));
  const auto outcome = order.contains("url") ? post_for_daemon(order) : read_for_daemon(order);
  TRY(write_all(STDOUT_FILENO,
                dump(outcome ? *outcome : Json{{"error", outcome.error().message}})));
  return 0;
}

}  // namespace tidemark
