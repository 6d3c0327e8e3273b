// The framing of messages, and a client's link to the daemon.
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "daemon/server.h"
#include "measure/remote/remote_tree.h"
#include "protocol/daemon_link.h"
#include "support/scratch.h"

namespace tidemark {
namespace {

std::string frame_of(Count id, const std::string& body) {
  const Frame frame = Frame::of({.id = id}, Nothing(), body);
  return frame.line + frame.body;
}

RC_GTEST_PROP(Frames, ArriveWholeWhereverTheBytesAreSplit, (const std::vector<std::string>& sent)) {
  std::string bytes;
  for (Count id = 0; id < sent.size(); ++id) bytes += frame_of(id, sent[id]);
  FrameReader reader(*rc::gen::arbitrary<bool>());
  std::vector<std::string> bodies;
  for (std::size_t at = 0; at < bytes.size();) {
    const std::string piece = bytes.substr(at, *rc::gen::inRange<std::size_t>(1, 200));
    reader.append(piece);
    at += piece.size();
    while (const auto message = reader.take().value()) {
      RC_ASSERT(message->id.value() == bodies.size());
      bodies.push_back(message->body);
    }
  }
  RC_ASSERT(bodies == sent);
  RC_ASSERT(!reader.is_within_message());
}

TEST(Frames, ReadingGoesOnAfterALineThatIsNoMessage) {
  FrameReader reader;
  reader.append("rubbish\n{\"bytes\": -1}\n\n\n" + frame_of(1, "\n{}\n"));
  EXPECT_FALSE(reader.take());
  EXPECT_FALSE(reader.take());
  EXPECT_EQ(reader.take().value().value().body, "\n{}\n");
  EXPECT_FALSE(reader.take().value());
}

TEST(Frames, ABodyThatIsCutShortLeavesItsLine) {
  FrameReader reader;
  reader.append("{\"id\": 4, \"bytes\": 9}\nshort");
  EXPECT_FALSE(reader.take().value());
  EXPECT_TRUE(reader.is_within_message());
  EXPECT_EQ(reader.take_without_body().value().id.value(), 4);
}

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
