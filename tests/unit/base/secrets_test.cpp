#include "common/base/secrets.h"

#include "tests/support/matchers.h"

namespace stepmortem::test {
namespace {

TEST(Secrets, AreMaskedAndWhatStandsAroundThemStays) {
  const std::pair<const char*, const char*> cases[] = {
      {"cannot reach postgres://ann:hunter2@db:5432/x", "cannot reach postgres://***@db:5432/x"},
      {"https://ann:a/b@c@host/x y", "https://***@host/x y"},
      {"git clone https://t0ken@example.org/r.git", "git clone https://***@example.org/r.git"},
      {"['curl', '-H', 'Authorization: Bearer abc.def', 'x']",
       "['curl', '-H', 'Authorization: Bearer ***', 'x']"},
      {"{'Authorization': 'Basic YWJj'}", "{'Authorization': '***'}"},
      {"with bearer abc123", "with bearer ***"},
      {"AWS_SECRET_ACCESS_KEY=a/b+c failed", "AWS_SECRET_ACCESS_KEY=*** failed"},
      {"PGPASSWORD='two words' psql", "PGPASSWORD='***' psql"},
      {R"({"apiKey": "a\"b", "n": 1})", R"({"apiKey": "***", "n": 1})"},
      {R"({\"token\": \"abc\"} x)", R"({\"token\": \"***"} x)"},
      {"['x', '--password', 'abc', '--fast']", "['x', '--password', '***', '--fast']"},
      {"login --hf-token abc now", "login --hf-token *** now"},
      {"GET /o?X-Amz-Signature=abc HTTP", "GET /o?X-Amz-Signature=*** HTTP"},
      {"curl -u ann:hunter2 x", "curl -u *** x"},
      {"bad hf_abcdefghijKLMNOPQRSTUV1 here", "bad *** here"},
      {"password = b'abc'\nnext\r\n", "password = b'***'\nnext\r\n"},
      {"-----BEGIN RSA PRIVATE KEY-----\\nMIIE", "-----BEGIN RSA PRIVATE KEY-----***"}};
  for (const auto& [text, masked] : cases) EXPECT_EQ(mask_secrets(text), masked);
}

TEST(Secrets, OrdinaryErrorsStayAsTheyAre) {
  for (const char* text :
       {"KeyError: 'token'", "InvalidTokenError: it has expired", "pad_token_id=0 max_tokens=4096",
        "P_Key: 0xffff pkey=0x8001 rkey=0x12", "https://host:443/a@b http://host/a@b",
        "std::token::get()", "PWD=/home/ann", "python -u train.py",
        "hf_hub_download_with_a_long_name failed", "password:", "--token --fast"})
    EXPECT_EQ(mask_secrets(text), text);
}

}  // namespace
}  // namespace stepmortem::test
