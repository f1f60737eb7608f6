#pragma once

#include <string>

namespace stepmortem::test {

// A temporary directory that any user may enter. Names are relative to it.
class Scratch {
 public:
  Scratch() : Scratch("/tmp") {}
  explicit Scratch(const std::string& parent);
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  const std::string& path() const { return root_; }
  std::string path(const std::string& name) const { return root_ + "/" + name; }

  // These make missing directories, and return the whole path.
  std::string write(const std::string& name, const std::string& content) const;
  std::string append(const std::string& name, const std::string& content) const;
  std::string write_script(const std::string& name, const std::string& body) const;
  void link(const std::string& name, const std::string& target) const;

  // Empty if there is no such file.
  std::string read(const std::string& name) const;
  void remove(const std::string& name) const;

 private:
  std::string root_;  // Short, since it will hold sockets.
};

}  // namespace stepmortem::test
