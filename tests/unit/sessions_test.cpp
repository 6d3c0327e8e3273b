#include "gateway/http/sessions.h"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include "gateway/http/routes.h"

namespace tidemark {
namespace {

class SigningIn : public testing::Test {
 protected:
  void invite(const std::string& code, Visitor visitor) const {
    rules.sessions->invite(code, visitor, Seconds(120), time);
  }
  Response send(const std::string& method, const std::string& target, const std::string& token,
                const std::string& origin = "") {
    Response got{.status = 0};
    site({.method = method,
          .target = target,
          .host = "localhost:9745",
          .origin = origin,
          .authorization = "Bearer " + token,
          .time = time},
         [&](Response response) { got = std::move(response); });
    return got;
  }
  std::string session_of(Visitor visitor) {
    invite("code", visitor);
    return json_field(parse_json(*send("POST", "/session", "code").body).value(), "token");
  }

  Instant time;
  AccessRules rules{{.token = "full"}};
  std::vector<Question> asked;
  Handler site =
      with_dashboard(rules, make_api(
                                rules,
                                [this](const Question& question, const Responder& reply) {
                                  asked.push_back(question);
                                  reply(json_response("{}"));
                                },
                                nullptr));
};

TEST_F(SigningIn, ALinkWorksOnceAndIsNoToken) {
  invite("code", {});
  EXPECT_EQ(send("GET", "/jobs", "code").status, 401);
  EXPECT_EQ(send("POST", "/session", "cod").status, 401);
  EXPECT_EQ(send("POST", "/session", "code").status, 200);
  EXPECT_EQ(send("POST", "/session", "code").status, 401);
}

TEST_F(SigningIn, LinksAndSessionsExpire) {
  const std::string token = session_of({});
  invite("late", {});
  time += Seconds(120);
  EXPECT_EQ(send("POST", "/session", "late").status, 401);
  EXPECT_EQ(send("POST", "/session", token).status, 401);
  EXPECT_EQ(send("GET", "/jobs", token).status, 200);
  time = Instant(Sessions::kLife);
  EXPECT_EQ(send("GET", "/jobs", token).status, 401);
}

TEST_F(SigningIn, AnotherPortCanUseNeitherALinkNorASession) {
  const std::string token = session_of({});
  invite("code", {});
  EXPECT_EQ(send("POST", "/session", "code", "http://localhost:3000").status, 403);
  EXPECT_EQ(send("GET", "/jobs", token, "http://localhost:3000").status, 403);
  EXPECT_EQ(send("POST", "/session", "code", "http://localhost:9745").status, 200);
}

TEST_F(SigningIn, AnOrdinaryUsersQuestionsCarryTheirName) {
  const std::string token = session_of({.uid = 1000});
  send("POST", "/jobs/x/start", token);
  send("GET", "/metrics", token);
  send("GET", "/jobs", session_of({.trusted = true}));
  EXPECT_EQ(send("GET", "/jobs?caller=0", token).status, 400);
  ASSERT_EQ(asked.size(), 3);
  EXPECT_EQ(asked[0].route->verb, "start");
  EXPECT_EQ(asked[0].request.text, R"({"job":"x"})");
  EXPECT_EQ(asked[0].caller, 1000);
  EXPECT_EQ(asked[1].caller, std::nullopt);
  EXPECT_EQ(asked[2].caller, std::nullopt);
}

TEST_F(SigningIn, ManySessionsEndOnlyTheirOwnUsersOldest) {
  const std::string other = session_of({.uid = 1});
  const std::string oldest = session_of({.uid = 2});
  for (std::size_t i = 0; i < Sessions::kMostOfOneUser; ++i) {
    EXPECT_EQ(send("GET", "/jobs", oldest).status, 200);
    time += Seconds(1);
    session_of({.uid = 2});
  }
  EXPECT_EQ(send("GET", "/jobs", oldest).status, 401);
  EXPECT_EQ(send("GET", "/jobs", other).status, 200);
}

}  // namespace
}  // namespace tidemark
