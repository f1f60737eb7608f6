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
       "['curl', '-H', 'Authorization: ***', 'x']"},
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

TEST(Secrets, AreGoneInWhateverShapeTheyCome) {
  for (const char* text : {"Authorization: Api-Key S3CR",
                           "{'Authorization': ['Basic S3CR']}",
                           "map[Authorization:[Bearer S3CR]]",
                           "auth=('ann', 'S3CR')",
                           "Cookie: theme=dark; session=S3CR",
                           R"(b'Authorization: Bearer x\r\nX-Api-Key: S3CR\r\n')",
                           "password: correct horse S3CR staple",
                           "UID=ann;PWD=S3CR",
                           "AWS_S3_KEY=S3CR",
                           "password    = S3CR",
                           "[('Authorization', 'Token S3CR'), ('X-Api-Key', 'S3CR')]",
                           "SECRETKEY=S3CR DBPASS=S3CR VAULT_SECRET_ID=S3CR",
                           R"("tokens": ["S3CR"], "secrets": {"db": "S3CR"})",
                           "<password>S3CR</password>",
                           "https://host/v1?key=S3CR",
                           R"(https:\/\/ann:S3CR@db)",
                           "u=https%3A%2F%2Fann%3AS3CR%40db",
                           "ann:S3CR@tcp(db:3306)/",
                           "jdbc:oracle:thin:scott/S3CR@db",
                           "postgres://ann@corp:S3CR/x@db",
                           "amqp://ann:p'S3CR@db",
                           "cut pg://ann:S3CR",
                           "mysql -pS3CR",
                           "sshpass -p S3CR ssh",
                           "curl -uann:S3CR",
                           "curl --proxy-user ann:S3CR"})
    EXPECT_THAT(mask_secrets(text), Not(HasSubstr("S3CR"))) << text;
}

TEST(Secrets, OrdinaryErrorsStayAsTheyAre) {
  for (const char* text :
       {"KeyError: 'token'", "InvalidTokenError: it has expired", "pad_token_id=0 max_tokens=4096",
        "P_Key: 0xffff pkey=0x8001 rkey=0x12", "http://host/a@b https://host:443",
        "std::token::get()", "PWD=/home/ann", "forward pass: CUDA error",
        "cannot write /run/token: No space left", "pad_token=None", "mkdir -p out",
        "python -u train.py", "hf_hub_download_with_a_long_name failed",
        "password:", "--token --fast"})
    EXPECT_EQ(mask_secrets(text), text);
}

TEST(Secrets, AreFoundInTheLastLinesOfAJob) {
  EXPECT_EQ(mask_secrets("machine db login ann password S3CR"),
            "machine db login ann password ***");
  EXPECT_EQ(mask_secrets("the password is S3CR"), "the password is ***");
  EXPECT_EQ(mask_secrets("POST https://hooks.example.org/T0/S3CR"),
            "POST https://hooks.example.org/***");
  EXPECT_EQ(mask_secrets("S3cr" + std::string(60, 'A')), "***");
  for (const auto& harmless : {std::string("password expired"), std::string(64, 'A')})
    EXPECT_EQ(mask_secrets(harmless), harmless);
}

}  // namespace
}  // namespace stepmortem::test
