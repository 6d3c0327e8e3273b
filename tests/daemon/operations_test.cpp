// The table of operations against the daemon that serves it.
#include <set>

#include "daemon/fixture.h"
#include "protocol/daemon_link.h"

namespace tidemark::test {
namespace {

// Those with no reply are left out, since a client cannot see whether they were taken.
std::set<std::string> verbs_with_a_reply() {
  std::set<std::string> verbs{
#define OPERATION(verb, Request, Reply, ...) std::same_as<Reply, NoReply> ? "" : #verb,
#include "protocol/operations.def"
#undef OPERATION
  };
  verbs.erase("");
  return verbs;
}

class Operations : public DaemonTest {
 protected:
  [[nodiscard]] bool is_known(const std::string& verb) const {
    DaemonLink link = DaemonLink::open(scratch.path() / "agent.sock").value();
    link.send_question(Frame::of({.ask = verb}), Seconds(30));
    const auto reply = link.take_reply();
    EXPECT_FALSE(link.lost()) << verb;
    return reply || reply.error().message != "the daemon does not know that question";
  }
};

TEST_F(Operations, EachHasAHandlerUnlessTheGatewayAnswersIt) {
  run_daemon("[]");
  const std::set<std::string> of_the_gateway{"node", "node_history", "openapi", "mcp"};
  for (const std::string& verb : verbs_with_a_reply())
    EXPECT_EQ(is_known(verb), !of_the_gateway.contains(verb)) << verb;
}

}  // namespace
}  // namespace tidemark::test
