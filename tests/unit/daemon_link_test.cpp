#include "protocol/daemon_link.h"

#include <gmock/gmock.h>

#include "daemon/server.h"
#include "measure/remote/remote_tree.h"
#include "measure/tree/source.h"
#include "support/scratch.h"

namespace tidemark {
namespace {

// The test plays the daemon.
TEST(RemoteTree, AWakeThatIsReadTogetherWithAReplyIsNotLost) {
  const test::Scratch scratch;
  const std::string socket = scratch.path() / "socket";
  const Fd listener = Server::listen_at(socket).value();
  DaemonLink link = DaemonLink::open(socket).value();
  Channel daemon(Fd(accept(listener.get(), nullptr, nullptr)), Channel::Trust::full);
  daemon.queue(Frame::of({.status = 200U}, Nothing(), to_json(TreeLoan())));
  daemon.queue(Frame::of({.tell = "wake"}));
  ASSERT_TRUE(daemon.flush());
  const auto tree = open_remote_tree(std::move(link), {}, {}).value();
  const Instant due = tree->next_update();
  EXPECT_LE(due, now());

  tree->update();
  daemon.queue(Frame::of({.status = 200U}, Nothing(), to_json(TreeStatus{.over_limit = true})));
  ASSERT_TRUE(daemon.flush());
  tree->update();
  EXPECT_TRUE(tree->over_memory_limit());
}

}  // namespace
}  // namespace tidemark
