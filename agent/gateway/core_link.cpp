#include "gateway/core_link.h"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>

namespace tidemark {
namespace {

namespace asio = boost::asio;

constexpr std::size_t kMostOpenQuestions = 64;
constexpr std::size_t kMostSharingAnAnswer = 1024;

template <typename Value>
Value or_throw(Result<Value> result) {
  if (!result) throw std::runtime_error("a message of the core: " + result.error().message);
  return *std::move(result);
}

void rethrow(const std::exception_ptr& error) {
  if (error) std::rethrow_exception(error);
}

}  // namespace

CoreLink::CoreLink(asio::io_context& loop, int fd)
    : socket_(loop, asio::local::stream_protocol(), fd) {}

GatewaySetup CoreLink::read_setup() {
  while (true) {
    if (const auto message = or_throw(reader_.take()))
      return or_throw(message->content.as<GatewaySetup>());
    reader_.append({buffer_.data(), socket_.read_some(asio::buffer(buffer_))});
  }
}

void CoreLink::listen(OnOrder on_order) {
  asio::co_spawn(socket_.get_executor(), read_messages(std::move(on_order)), rethrow);
}

asio::awaitable<void> CoreLink::read_messages(OnOrder on_order) {
  while (true) {
    while (auto message = or_throw(reader_.take())) {
      if (message->id)
        answer(*std::move(message));
      else
        on_order(or_throw(message->content.as<GatewayOrder>()));
    }
    const std::size_t size =
        co_await socket_.async_read_some(asio::buffer(buffer_), asio::use_awaitable);
    reader_.append({buffer_.data(), size});
  }
}

void CoreLink::answer(Message message) {
  const auto question = open_.extract(*message.id);
  if (!question) throw std::runtime_error("the core answered a question that was not asked");
  Response response = json_response(std::move(message.body), message.status.value_or(500));
  if (question.mapped().route->verb == op::metrics.verb && response.status == 200)
    response.content_type = "text/plain; version=0.0.4; charset=utf-8";
  for (const Responder& reply : question.mapped().replies) reply(response);
}

void CoreLink::ask(const Question& question, Responder reply) {
  // Anyone may ask the open routes, so all who wait for one share a single place at the core.
  const auto same = std::ranges::find_if(open_, [&](const auto& open) {
    return question.route->access == Access::open && open.second.route == question.route;
  });
  // Ordinary users' sessions cannot take every place.
  const std::size_t places = kMostOpenQuestions / (question.caller ? 2 : 1);
  if (same != open_.end() && same->second.replies.size() < kMostSharingAnAnswer) {
    same->second.replies.push_back(std::move(reply));
  } else if (same != open_.end() || open_.size() >= places) {
    reply(error_response(503, "the daemon is busy; try again"));
  } else {
    open_[++last_id_] = {question.route, {std::move(reply)}};
    send(Frame::of(
             {.ask = std::string(question.route->verb), .id = last_id_, .caller = question.caller},
             question.request)
             .line);
  }
}

void CoreLink::tell(const DeliveryResult& result) {
  asio::post(socket_.get_executor(), [this, line = Frame::of({}, result).line] { send(line); });
}

void CoreLink::send(const std::string& line) {
  unsent_ += line;
  if (!std::exchange(writing_, true))
    asio::co_spawn(socket_.get_executor(), write_messages(), rethrow);
}

asio::awaitable<void> CoreLink::write_messages() {
  while (!unsent_.empty()) {
    const std::string lines = std::exchange(unsent_, "");
    co_await asio::async_write(socket_, asio::buffer(lines), asio::use_awaitable);
  }
  writing_ = false;
}

}  // namespace tidemark
