// Every request of the socket, every route and every MCP tool, as a user who owns none of the jobs.
#include "daemon/fixture.h"
#include "protocol/daemon_link.h"

namespace tidemark::test {
namespace {

using testing::HasSubstr;
using testing::Not;

// It is in each name, command and output that is not the user's, and in no answer to them but as
// an echo of the question.
constexpr const char* kPrivate = "private";
constexpr std::array kOthersJobs{"private-job", "private-dag", "private-named"};

class Isolation : public DaemonTest {
 protected:
  // Each job has a finished run and a live one. The named job is a third user's.
  void SetUp() override {
    NEEDS_ROOT();
    share_programs();
    const std::string script = scratch.path() / "private-script";
    scratch.write("private-script", fmt::format("echo private-output; {}; exit 1", kHeld));
    shell("touch go held; chmod 666 held; mkdir -p state/own; chmod 755 state state/own");
    run_daemon(
        fmt::format("[{{name: private-job, command: [sh, {}], resources: {{gpu: 1}}}}]", script),
        fmt::format("pool: {{gpu: 1}}\ndags: [{{name: private-dag, tasks: [{{id: private-task, "
                    "command: [sh, {}], workingDirectory: {}}}]}}]",
                    script, scratch.path().string()));
    const std::string named =
        "exec setpriv --reuid 65533 --regid 65533 --clear-groups bin/agent run --name "
        "private-named -- sh private-script";
    finished_["private-job"] = run_once("private-job")["run_id"];
    finished_["private-dag"] = run_once("private-dag")["run_id"];
    shell(named);
    finished_["private-named"] = runs("private-named --owner 65533")[0]["run_id"];
    shell("rm go; : >held");
    agent("start private-job");
    agent("start private-dag");
    named_.emplace(named, scratch.path(), Terminal::no);
    ASSERT_TRUE(has_lines("held", 3));
  }

  void expect_nothing_touched() const {
    const std::string pids = scratch.read("held");
    EXPECT_EQ(split(pids).size(), 3);
    for (const auto pid : split(pids)) EXPECT_TRUE(is_running(*to_number<pid_t>(pid)));
    Json all = agent("jobs");
    all.push_back(agent("dags")[0]);
    ASSERT_EQ(all.size(), 3) << all;
    for (const Json& listed : all) {
      EXPECT_EQ(listed["running"], 1) << listed;
      EXPECT_EQ(listed["paused"], false) << listed;
      EXPECT_EQ(listed["silenced_until"], nullptr) << listed;
      EXPECT_EQ(listed["last_run"]["run_id"], finished(listed["name"])) << listed;
    }
  }

  [[nodiscard]] const std::string& finished(const std::string& name) const {
    return finished_.at(name);
  }
  [[nodiscard]] static uid_t owner_of(std::string_view name) {
    return name == "private-named" ? 65533 : 0;
  }

  [[nodiscard]] DaemonLink connect_as_nobody() const {
    EXPECT_EQ(seteuid(65534), 0);
    auto link = DaemonLink::open(scratch.path() / "agent.sock");
    EXPECT_EQ(seteuid(0), 0);
    return std::move(link).value();
  }
  static Result<std::string> ask(DaemonLink& link, const Json& question) {
    link.send_question({dump(question) + '\n'}, Seconds(30));
    auto body = link.take_reply();
    EXPECT_FALSE(link.lost()) << question;
    return body;
  }
  // A refusal gives nothing.
  static std::string answer(DaemonLink& link, const Json& question) {
    return ask(link, question).value_or("");
  }
  static void expect_refused(DaemonLink& link, Json question, std::string_view verbs,
                             ErrorKind kind) {
    for (const auto verb : split(verbs)) {
      question["ask"] = verb;
      const auto body = ask(link, question);
      ASSERT_FALSE(body) << question;
      EXPECT_EQ(body.error().kind, kind) << question << body.error().message;
    }
  }

  // The options with which curl is the user's dashboard.
  [[nodiscard]] std::string sign_in() const {
    DaemonLink link = connect_as_nobody();
    const std::string code = Json::parse(answer(link, {{"ask", "ui"}}))["code"];
    Json session;
    EXPECT_TRUE(eventually([&] {
      session = Json::parse(curl("--oauth2-bearer " + code + " -X POST", "/session"));
      return session.contains("token");
    }));
    return "--oauth2-bearer " + session.value("token", "");
  }
  [[nodiscard]] std::string curl(const std::string& options, const std::string& paths) const {
    std::string command = "curl -s --noproxy '*' " + options;
    for (const auto path : split(paths)) command += fmt::format(" 'http://{}{}'", address(), path);
    return shell(command).out;
  }

  // A route, as it asks about that job.
  [[nodiscard]] std::string path_for(const std::string& pattern, const std::string& name) const {
    std::string path;
    for (const auto part : split(pattern, "/")) {
      const std::string argument = part.starts_with("{run") ? finished(name) : name;
      path += '/' + (part.starts_with('{') ? argument : std::string(part));
    }
    if (pattern.starts_with("/jobs") || pattern == "/alerts")
      path += fmt::format("?owner={}", owner_of(name));
    return pattern.ends_with("/silence") ? path + "&for=1h" : path;
  }

 private:
  std::map<std::string, std::string> finished_;
  std::optional<Running> named_;
};

TEST_F(Isolation, TheSocketTellsAndDoesNothingOfOthers) {
  constexpr std::string_view kOfAJob =
      "job runs run resources workers logs start cancel pause resume silence unsilence accept "
      "forget dag_job dag_runs dag_run dag_logs dag_start dag_cancel dag_pause dag_resume";
  constexpr std::string_view kForTheTrusted =
      "bridge_sync bridge_open bridge_close bridge_take_back metrics fleet host_reports "
      "host_report host_report_history post_host_report forget_host_report";
  constexpr std::string_view kOfATreeOrRun =
      "tree_finish tree_peek tree_status tree_members tree_cpu tree_memory tree_bucket end";
  DaemonLink link = connect_as_nobody();
  for (const std::string name : kOthersJobs) {
    Json question{{"job", name},  {"run", finished(name)}, {"for", "1h"},           {"caller", 0},
                  {"app", "app"}, {"key", "key"},          {"body", Json::object()}};
    for (const bool names_the_owner : {false, true}) {
      if (names_the_owner) question["owner"] = owner_of(name);
      expect_refused(link, question, kOfAJob, ErrorKind::not_found);
      expect_refused(link, question, kForTheTrusted, ErrorKind::forbidden);
      expect_refused(link, question, kOfATreeOrRun, ErrorKind::invalid);
    }
  }
  for (const auto verb : split("health jobs dags alerts check pool queues batch_pools"))
    for (const uid_t owner : {0, 65533}) {
      const std::string body = answer(link, {{"ask", verb}, {"owner", owner}});
      EXPECT_NE(body, "") << verb;
      EXPECT_THAT(body, Not(HasSubstr(kPrivate))) << verb;
    }
  EXPECT_THAT(answer(link, {{"ask", "queue"}, {"queue", "local"}}), Not(HasSubstr(kPrivate)));

  // A tree holds only the asker's own next child, whatever pid it is told.
  ASSERT_NE(answer(link, {{"ask", "open_tree"}, {"kept", 100}}), "");
  EXPECT_TRUE(link.take_descriptors().empty());
  EXPECT_EQ(answer(link, {{"ask", "tree_members"}}), "[]");
  EXPECT_THAT(answer(link, {{"ask", "tree_peek"}}), Not(HasSubstr(kPrivate)));
  EXPECT_THAT(answer(link, {{"ask", "tree_finish"}, {"root", std::stoi(scratch.read("held"))}}),
              testing::AllOf(HasSubstr("\"processes\":0"), Not(HasSubstr(kPrivate))));
  EXPECT_EQ(shell(fmt::format("{}find state/own -mindepth 1 -readable", kAsNobody)).out, "");
  expect_nothing_touched();
}

TEST_F(Isolation, NoRouteTellsOrDoesAnythingOfOthers) {
  const std::string session = sign_in();
  const Json api = Json::parse(http("/openapi.json"));
  ASSERT_GT(api["paths"].size(), 30);
  std::string paths;
  for (const auto& [pattern, methods] : api["paths"].items())
    if (pattern != "/metrics" && pattern != "/openapi.json" && pattern != "/session")
      for (const char* name : kOthersJobs) paths += path_for(pattern, name) + ' ';
  for (const std::string& credentials : {session, std::string()})
    for (const char* method : {"", " --json {}"}) {
      const std::string answers = curl(credentials + method + " -w '\\n'", paths);
      EXPECT_EQ(split(answers, "\n").size(), split(paths).size());
      for (const auto line : split(answers, "\n"))
        if (!line.starts_with("{\"error\":"))
          EXPECT_THAT(std::string(line), Not(HasSubstr(kPrivate)));
    }
  // The metrics are open to all. They name the daemon's own jobs, and no more.
  EXPECT_THAT(curl(session, "/metrics"),
              Not(testing::ContainsRegex("private-(named|output|script)")));
  expect_nothing_touched();
}

TEST_F(Isolation, NoToolTellsOrDoesAnythingOfOthers) {
  const std::string session = sign_in();
  const auto call = [&](const char* method, const Json& parameters) {
    const Json request{{"jsonrpc", "2.0"}, {"id", 1}, {"method", method}, {"params", parameters}};
    return Json::parse(curl(fmt::format("{} --json '{}'", session, request.dump()), "/mcp"))
        .at("result");
  };
  const Json tools = call("tools/list", Json::object())["tools"];
  ASSERT_GT(tools.size(), 15);
  for (const Json& tool : tools)
    for (const char* name : kOthersJobs) {
      const Json takes = tool["inputSchema"].value("properties", Json::object());
      const Json known{{"name", name}, {"owner", owner_of(name)}, {"for", "1h"}};
      Json arguments = Json::object();
      for (const auto& [key, value] : known.items())
        if (takes.contains(key)) arguments[key] = value;
      const Json result = call("tools/call", {{"name", tool["name"]}, {"arguments", arguments}});
      if (result["isError"] == false) EXPECT_THAT(result.dump(), Not(HasSubstr(kPrivate)));
    }
  expect_nothing_touched();
}

}  // namespace
}  // namespace tidemark::test
