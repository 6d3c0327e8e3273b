#include "gateway/core_link.h"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/read_until.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>

namespace tidemark {
namespace {

namespace asio = boost::asio;

constexpr std::size_t kMostOpenQuestions = 64;
constexpr std::size_t kMostSharingAnAnswer = 1024;

// Anyone may ask these, so however many do, they take one place each at the core.
bool is_shared(std::string_view method) { return method == "metrics" || method == "health"; }

void rethrow(const std::exception_ptr& error) {
  if (error) std::rethrow_exception(error);
}

}  // namespace

CoreLink::CoreLink(asio::io_context& loop, int fd)
    : socket_(loop, asio::local::stream_protocol(), fd) {}

Json CoreLink::take_line(std::size_t length) {
  // The parser's own error would quote the line, secrets and all.
  Json message = Json::parse(unread_.substr(0, length), nullptr, /*allow_exceptions=*/false);
  if (!message.is_object()) throw std::runtime_error("the core sent a line that is not JSON");
  unread_.erase(0, length);
  return message;
}

Json CoreLink::read_first_message() {
  return take_line(asio::read_until(socket_, asio::dynamic_buffer(unread_), '\n'));
}

void CoreLink::listen(OnOrder on_order) {
  asio::co_spawn(socket_.get_executor(), read_messages(std::move(on_order)), rethrow);
}

asio::awaitable<void> CoreLink::read_messages(OnOrder on_order) {
  while (true) {
    const std::size_t length = co_await asio::async_read_until(
        socket_, asio::dynamic_buffer(unread_), '\n', asio::use_awaitable);
    const Json message = take_line(length);
    std::string body(message.value<std::size_t>("bytes", 0), '\0');
    const std::size_t at_hand = unread_.copy(body.data(), body.size());
    unread_.erase(0, at_hand);
    if (at_hand < body.size())
      co_await asio::async_read(socket_, asio::buffer(body) + at_hand, asio::use_awaitable);
    if (message.contains("id"))
      answer(message, std::move(body));
    else
      on_order(message);
  }
}

void CoreLink::answer(const Json& header, std::string body) {
  const auto question = open_.extract(header.at("id").get<std::uint64_t>());
  if (!question) throw std::runtime_error("the core answered a question that was not asked");
  Response response = json_response(std::move(body), header.at("status").get<unsigned>());
  if (question.mapped().method == "metrics" && response.status == 200)
    response.content_type = "text/plain; version=0.0.4; charset=utf-8";
  for (const Responder& reply : question.mapped().replies) reply(response);
}

void CoreLink::ask(Json question, Responder reply) {
  const auto method = question.at("ask").get<std::string>();
  const auto same = std::ranges::find_if(
      open_, [&](const auto& open) { return is_shared(method) && open.second.method == method; });
  // Ordinary users' sessions cannot take every place.
  const std::size_t places = kMostOpenQuestions / (question.contains("caller") ? 2 : 1);
  if (same != open_.end() && same->second.replies.size() < kMostSharingAnAnswer) {
    same->second.replies.push_back(std::move(reply));
  } else if (same != open_.end() || open_.size() >= places) {
    reply(error_response(503, "the daemon is busy; try again"));
  } else {
    question["id"] = ++last_id_;
    open_[last_id_] = {method, {std::move(reply)}};
    send(dump(question));
  }
}

void CoreLink::tell(const Json& message) {
  asio::post(socket_.get_executor(), [this, line = dump(message)] { send(line); });
}

void CoreLink::send(const std::string& line) {
  unsent_.append(line).push_back('\n');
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
