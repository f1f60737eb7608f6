#pragma once

#include "common/base/child.h"
#include "tests/support/matchers.h"
#include "tests/support/shell.h"

namespace stepmortem::test {

// Does the same work in that many processes, and waits for them all.
inline void in_processes_at_once(int count, const std::function<void()>& work) {
  std::vector<Child> children;
  for (int i = 0; i < count; ++i) {
    auto child = Child::start([&](int /*output*/) { work(); });
    ASSERT_TRUE(child);
    children.push_back(std::move(*child));
  }
  for (auto& child : children) EXPECT_EQ(child.wait(Deadline::after(kPatience)), 0);
}

}  // namespace stepmortem::test
