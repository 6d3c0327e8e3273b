#include "daemon/event_loop.h"

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>

namespace tidemark {
namespace {

namespace asio = boost::asio;
using Descriptor = asio::posix::stream_descriptor;

struct Watch : std::enable_shared_from_this<Watch> {
  Descriptor descriptor;
  Descriptor::wait_type type;
  EventLoop::Callback callback;

  Watch(Descriptor watched, Descriptor::wait_type wait_type, EventLoop::Callback on_ready)
      : descriptor(std::move(watched)), type(wait_type), callback(std::move(on_ready)) {}
  ~Watch() { descriptor.release(); }

  void arm() {
    descriptor.async_wait(type, [weak = weak_from_this()](boost::system::error_code error) {
      if (error || weak.expired()) return;
      // The callback is copied, since it may drop this watch, which must release the fd at once.
      const EventLoop::Callback call = weak.lock()->callback;
      call();
      if (const auto self = weak.lock()) self->arm();
    });
  }
};

}  // namespace

struct EventLoop::Context {
  asio::io_context io{1};
};

EventLoop::EventLoop() : context_(std::make_unique<Context>()) {}
EventLoop::~EventLoop() = default;

EventLoop::Wait EventLoop::when(int fd, Ready ready, Callback callback) {
  const auto type = ready == Ready::to_read ? Descriptor::wait_read : Descriptor::wait_write;
  auto watch = std::make_shared<Watch>(Descriptor(context_->io, fd), type, std::move(callback));
  watch->arm();
  return watch;
}

EventLoop::Wait EventLoop::after(Seconds delay, Callback callback) {
  auto timer = std::make_shared<asio::steady_timer>(
      context_->io, std::chrono::ceil<std::chrono::microseconds>(delay));
  timer->async_wait(
      [weak = std::weak_ptr(timer), call = std::move(callback)](boost::system::error_code error) {
        if (!error && !weak.expired()) call();
      });
  return timer;
}

void EventLoop::post(Callback callback) { asio::post(context_->io, std::move(callback)); }
void EventLoop::run() { context_->io.run(); }
void EventLoop::stop() { context_->io.stop(); }

}  // namespace tidemark
