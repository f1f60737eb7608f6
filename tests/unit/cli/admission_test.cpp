#include "cli/commands/serve/admission.h"

#include "tests/support/matchers.h"

namespace stepmortem::test {
namespace {

TEST(QueryAdmission, AUserHasABurstAndThenTwoASecond) {
  Admission admission;
  const auto admitted_at = [&](Duration now) {
    int count = 0;
    for (; admission.admit(1, now); ++count) admission.release(1);
    return count;
  };
  EXPECT_EQ(admitted_at(1h), 60);
  EXPECT_EQ(admitted_at(1h + 5s), 10);
  EXPECT_TRUE(admission.admit(2, 1h + 5s));
}

TEST(QueryAdmission, AUsersSubordinateUidsCountAsOne) {
  Admission admission("ann:100000:65536\n");
  for (const uid_t uid : {100000U, 100001U, 165535U}) EXPECT_TRUE(admission.admit(uid, 1h));
  EXPECT_FALSE(admission.admit(100002, 1h));
  EXPECT_TRUE(admission.admit(165536, 1h));
}

TEST(QueryAdmission, OneUserCannotTakeEveryPlace) {
  Admission admission;
  const auto places_for = [&](uid_t user) {
    int count = 0;
    while (admission.admit(user, 1h)) ++count;
    return count;
  };
  EXPECT_THAT((std::array{places_for(1), places_for(2), places_for(3), places_for(4)}),
              ElementsAre(3, 3, 2, 0));
  admission.release(1);
  EXPECT_EQ(places_for(4), 1);
}

}  // namespace
}  // namespace stepmortem::test
