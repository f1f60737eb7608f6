#include "recorder/hangs/python_frames.h"

#include <sys/resource.h>
#include <unistd.h>

#include <deque>

#include "common/base/child.h"
#include "common/symbols/folding.h"

namespace stepmortem {
namespace {

constexpr std::size_t kPySpyRunsAtOnce = 4;
constexpr std::size_t kMostPythonFrames = 48;
constexpr std::size_t kLongestPythonName = 256;

struct PySpyFrame {
  std::string name, file;
  int line = 0;

  template <typename Key>
  void keys(Key& key) {
    key("name", name);
    key("filename", file);
    key("line", line);
  }
};

struct PySpyThread {
  std::optional<pid_t> tid;
  std::string name;
  std::vector<PySpyFrame> frames;

  template <typename Key>
  void keys(Key& key) {
    key("os_thread_id", tid);
    key("thread_name", name);
    key("frames", frames);
  }
};

// Without --nonblocking it would stop the process with ptrace.
ChildTask py_spy_task(const std::string& py_spy, pid_t process, Deadline deadline) {
  ChildTask task =
      program_task("py-spy", deadline.remaining(),
                   {py_spy, "dump", "--nonblocking", "--json", "--pid", format("{}", process)}, {});
  task.work = [run = task.work](int output) {
    setpriority(PRIO_PROCESS, 0, 0);  // The user can trace it, so it must not keep our priority.
    run(output);
  };
  return task;
}

}  // namespace

std::string find_py_spy() {
  const char* inherited = std::getenv("PATH");
  const auto folders = format("{}:/usr/local/bin:/usr/bin", inherited ? inherited : "");
  for (const auto folder : split(folders, ':')) {
    auto path = format("{}/py-spy", folder);
    if (starts_with(folder, "/") && access(path.c_str(), X_OK) == 0) return path;
  }
  return "";
}

std::map<pid_t, Result<PythonThreads>> read_python_frames(const std::vector<pid_t>& processes,
                                                          Deadline deadline) {
  const auto py_spy = processes.empty() ? "" : find_py_spy();
  std::map<pid_t, Result<PythonThreads>> results;
  std::deque<std::pair<pid_t, std::unique_ptr<Child>>> runs;
  const auto finish_oldest = [&] {
    auto& [process, run] = runs.front();
    const auto done = run->wait();
    results.emplace(process,
                    done ? Result(parse_py_spy_dump(run->output(), process)) : done.error());
    runs.pop_front();
  };
  for (const pid_t process : processes) {
    if (runs.size() == kPySpyRunsAtOnce) finish_oldest();
    if (py_spy.empty() || deadline.passed()) {
      results.emplace(process, Error{py_spy.empty() ? "py-spy is not installed"
                                                    : "py-spy did not finish in time"});
    } else {
      runs.emplace_back(process, std::make_unique<Child>(py_spy_task(py_spy, process, deadline)));
    }
  }
  while (!runs.empty()) finish_oldest();
  return results;
}

PythonThreads parse_py_spy_dump(std::string_view dump, pid_t process) {
  const Json wrapped = parse_object(format(R"({{"threads": {}}})", dump));
  PythonThreads threads;
  for (auto& thread : value_at<std::vector<PySpyThread>>(wrapped, "threads")
                          .value_or(std::vector<PySpyThread>())) {
    // In a container, py-spy gives the thread's id in that pid namespace.
    const auto tid = thread.name == "MainThread" ? process : thread.tid;
    if (!tid) continue;
    thread.frames.resize(std::min(thread.frames.size(), kMostPythonFrames));
    threads[*tid] = transformed(thread.frames, [](const PySpyFrame& dumped) {
      Frame frame{std::string(kPythonPath)};
      frame.function = dumped.name.substr(0, kLongestPythonName);
      frame.file = dumped.file.substr(0, kLongestPythonName);
      frame.line = dumped.line;
      return frame;
    });
  }
  return threads;
}

Stack with_python_frames(Stack stack, const Stack& python) {
  stack.insert(std::find_if(stack.begin(), stack.end(), is_of_interpreter), python.begin(),
               python.end());
  return stack;
}

}  // namespace stepmortem
