#include "daemon/fleet/fleet.h"

#include "base/log.h"
#include "batch/fleet/freshness.h"
#include "daemon/exposition.h"
#include "daemon/fleet/board_metrics.h"
#include "daemon/fleet/with_database.h"

namespace tidemark {
namespace {

// Metrics come from the last survey, so there is one soon after any news, and one every minute.
constexpr Seconds kSurveyAfterNews{1};
constexpr Seconds kSurveyInterval{60};
// A survey that takes longer is followed by a rest, which leaves it 2% of the ledger's time.
constexpr Seconds kQuickSurvey{0.02};
constexpr double kRestPerWork = 50;

Reply unavailable(const Error& error) { return Reply::refusal(Reply::unavailable, error.message); }

Reply no_such_thing(const char* what, const std::string& name) {
  return Reply::refusal(Reply::not_found, fmt::format("there is no {} '{}'", what, name));
}

Seconds thread_cpu_time() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace

Fleet::Fleet(const Core& core)
    : loop_(core.loop),
      archive_(core.archive),
      node_(core),
      workers_(core.archive, [this] { survey_within(kSurveyAfterNews); }),
      rounds_(core.loop, node_, [this](const std::string& key, const Json& record) {
        keep(key, record, [key](const Reply& reply) {
          if (reply.status != Reply::ok)
            log_error(fmt::format("the reading of {} is lost: {}", key, reply.body));
        });
      }) {
  with_database(archive_, load_parts, [this](const Result<PartsByKey>& stored) {
    if (!stored) return log_error(stored.error().message);
    for (const auto& [key, parts] : *stored) board_.take(key, parts);
  });
}

void Fleet::configure(const Config& config) {
  board_.configure(config);
  rounds_.restart(board_.settings());
  survey_within({});
}

void Fleet::survey_within(Seconds delay) {
  if (now() + delay >= survey_due_) return;
  survey_due_ = now() + delay;
  survey_timer_ = loop_.after(delay, [this] {
    survey_due_ = Instant::max();
    survey([](const Status& /*the next question reports it*/) {});
  });
}

void Fleet::survey(std::function<void(const Status&)> then) {
  workers_.flush();
  if (now() < rested_at_) {
    survey_within(rested_at_ - now());
    board_.attribute(unix_now());
    return then({});
  }
  using Timed = std::pair<QueueSurvey, Seconds>;
  const auto work = [](Database& database) -> Result<Timed> {
    const Seconds before = thread_cpu_time();
    QueueSurvey queues = TRY(survey_queues(database, unix_now()));
    return Timed(std::move(queues), thread_cpu_time() - before);
  };
  with_database(archive_, work, [this, tell = std::move(then)](Result<Timed> timed) {
    if (!timed || !timed->first.empty()) survey_within(kSurveyInterval);
    if (!timed) return tell(tl::unexpected(timed.error()));
    if (timed->second > kQuickSurvey) rested_at_ = now() + timed->second * kRestPerWork;
    board_.take(std::move(timed->first));
    board_.attribute(unix_now());
    tell({});
  });
}

bool Fleet::answer(const Caller& caller, const Json& question, const Respond& respond) {
  static const std::set<std::string> kForAnyone{"batch_pools", "batch_pool", "queues", "queue"};
  static const std::set<std::string> kForTrusted{"fleet",
                                                 "host_reports",
                                                 "host_report",
                                                 "host_report_history",
                                                 "post_host_report",
                                                 "forget_host_report"};
  const std::string verb = question.at("ask");
  if (verb == "note_worker" && caller.peer != nullptr) {
    const Status noted = workers_.note_submitted(caller, question.at("worker"));
    respond(noted ? Reply::of({}) : Reply::refusal(Reply::bad_request, noted.error().message));
  } else if (kForAnyone.contains(verb)) {
    const std::string name = question.value(verb == "queue" ? "queue" : "pool", "");
    survey([this, verb, name, respond](const Status& surveyed) {
      surveyed ? answer_anyone(verb, name, respond) : respond(unavailable(surveyed.error()));
    });
  } else if (!kForTrusted.contains(verb)) {
    return false;
  } else if (is_trusted(caller.uid)) {
    answer_trusted(verb, question, respond);
  } else {
    respond(
        Reply::refusal(Reply::forbidden, "only root and the daemon's user may see other hosts"));
  }
  return true;
}

void Fleet::answer_anyone(const std::string& verb, const std::string& name,
                          const Respond& respond) {
  if (verb == "batch_pools") return respond(Reply::of({{"pools", board_.pools(unix_now())}}));
  if (verb == "batch_pool") return show_pool(name, respond);
  if (verb == "queues") return respond(Reply::of({{"queues", board_.queues(unix_now())}}));
  const Json queue = board_.queue(name, unix_now());
  respond(queue.is_null() ? no_such_thing("queue", name) : Reply::of(queue));
}

void Fleet::answer_trusted(const std::string& verb, const Json& question, const Respond& respond) {
  if (verb == "fleet") return show_fleet(respond);
  if (verb == "host_reports") return respond(Reply::of({{"reports", board_.reports(unix_now())}}));
  if (verb == "forget_host_report") return forget(question.at("report"), respond);
  const std::string key = question.at("key");
  if (verb == "host_report") return show_report(key, respond);
  if (verb == "post_host_report") return keep(key, question.at("body"), respond);
  show_history(key, question.value("limit", std::uint32_t{100}), respond);
}

void Fleet::show_pool(const std::string& name, const Respond& respond) {
  Json pool = board_.pool(name, unix_now());
  if (pool.is_null()) return respond(no_such_thing("pool", name));
  archive_.ask(
      [name, view = std::move(pool)](Ledger& ledger) mutable {
        auto points = reading_history(ledger.database(), name);
        if (!points) return unavailable(points.error());
        view["history"] = *std::move(points);
        return Reply::of(view);
      },
      respond);
}

void Fleet::show_fleet(const Respond& respond) {
  node_.describe([this, respond](const Json& record) {
    const std::string name = node_.name(board_.settings().observability);
    Json own{{"name", name}, {"self", true}};
    own.update(liveness("This node."));
    own.update(record);
    Json nodes = board_.nodes(name, unix_now());
    nodes.insert(nodes.begin(), std::move(own));
    respond(Reply::of({{"nodes", std::move(nodes)}}));
  });
}

void Fleet::show_report(const std::string& key, const Respond& respond) {
  const auto newest = [key](Database& database) -> Result<Json> {
    const Json reports = Json::parse(TRY(report_history(database, key, 1)));
    return reports.empty() ? Json() : reports[0]["record"];
  };
  with_database(archive_, newest, [this, key, respond](Result<Json> record) {
    if (!record) return respond(unavailable(record.error()));
    Json view = board_.report(key, unix_now());
    view["record"] = *std::move(record);
    respond(Reply::of(view));
  });
}

void Fleet::show_history(const std::string& key, std::size_t limit, const Respond& respond) {
  archive_.ask(
      [key, limit](Ledger& ledger) {
        const auto list = report_history(ledger.database(), key, limit);
        if (!list) return unavailable(list.error());
        return Reply{.body = fmt::format(R"({{"key":{},"reports":{}}})", dump(key), *list)};
      },
      respond);
}

void Fleet::keep(const std::string& key, const Json& record, const Respond& respond) {
  auto checked = HostReport::from(key, record, unix_now());
  if (!checked) return respond(Reply::refusal(Reply::bad_request, checked.error().message));
  const auto report = std::make_shared<const HostReport>(*std::move(checked));
  with_database(
      archive_, [report](Database& database) { return store_report(database, *report); },
      [this, report, respond](const Status& stored) {
        if (!stored)
          return respond(
              Reply::refusal(stored.error().code == E2BIG ? Reply::too_large : Reply::unavailable,
                             stored.error().message));
        board_.take(report->key, report->parts);
        for (const char* part : {"workers", "queues", "domains"})
          if (report->parts.contains(part)) survey_within(kSurveyAfterNews);
        respond(Reply::of({{"key", report->key}, {"received_at", iso_time(report->received_at)}}));
      });
}

void Fleet::forget(const std::string& key, const Respond& respond) {
  if (board_.report(key, unix_now())["state"] == "absent")
    return respond(no_such_thing("report of", key));
  with_database(
      archive_, [key](Database& database) { return forget_reports(database, key); },
      [this, key, respond](const Status& forgotten) {
        if (!forgotten) return respond(unavailable(forgotten.error()));
        board_.forget(key);
        rested_at_ = {};
        survey_within({});
        respond(Reply::of({{"key", key}}));
      });
}

void Fleet::add_metrics(Exposition& out) const {
  add_board_metrics(out, board_, unix_now());
  out.family("host_report_delivered", MetricType::Gauge,
             "Whether this daemon's last post of that key reached that peer.");
  for (const auto& [route, delivered] : rounds_.deliveries())
    out.add(delivered ? 1 : 0, {{"key", route.first}, {"url", route.second}});
}

}  // namespace tidemark
