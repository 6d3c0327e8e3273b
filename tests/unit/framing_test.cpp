#include "protocol/framing.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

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

}  // namespace
}  // namespace tidemark
