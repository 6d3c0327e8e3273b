#pragma once

#include <functional>
#include <memory>

#include "tidemark/types.h"

namespace tidemark {

// The daemon's one loop. This is all that the rest of it sees of Asio.
class EventLoop {
 public:
  using Callback = std::function<void()>;
  // Dropping a Wait cancels it, even from inside its callback. Drop it before closing its fd.
  using Wait = std::shared_ptr<void>;
  enum class Ready : bool { to_read, to_write };

  EventLoop();
  ~EventLoop();

  // Calls `callback` again and again, for as long as `fd` is ready.
  [[nodiscard]] Wait when(int fd, Ready ready, Callback callback);
  [[nodiscard]] Wait after(Seconds delay, Callback callback);
  // Any thread may post.
  void post(Callback callback);

  void run();
  void stop();

 private:
  struct Context;
  std::unique_ptr<Context> context_;
};

}  // namespace tidemark
