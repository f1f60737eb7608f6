// A stand-in for sacct, for the one question that `top` asks it.
#pragma once

#include <string>

#include "tests/support/scratch.h"

namespace stepmortem::test {

// Each line is "id|alias|uid|state|end|nodes|name". A ! stands for a bar that is part of a name.
inline void write_fake_sacct(const Scratch& files, const std::string& lines) {
  files.write_script("sacct", R"(for last; do :; done; case $last in --delimiter=*)
      exec sed "s/|/${last#*=}/g; s/!/|/g" )" +
                                  files.write("sacct.txt", lines) + "; esac");
}

}  // namespace stepmortem::test
