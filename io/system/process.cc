#include "relievo/io/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <exception>
#include <memory>
#include <system_error>
#include <utility>

#include "relievo/core/cancellation.h"
#include "relievo/core/error.h"

namespace relievo {
namespace {

// Returns a null-terminated array of pointers into `strings`.
std::vector<char*> ToArgv(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  for (size_t i = 0; i < strings.size(); ++i) pointers[i] = strings[i].data();
  return pointers;
}

std::vector<std::string> MakeHeadlessEnvironment() {
  std::vector<std::string> environment = {"QT_QPA_PLATFORM=offscreen"};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!std::string_view(*entry).starts_with("QT_QPA_PLATFORM=")) environment.emplace_back(*entry);
  }
  return environment;
}

// With a negative `stderr_fd`, stderr is merged into stdout.
int SpawnAndWait(std::vector<std::string>& arguments, int stderr_fd,
                 const std::function<void(std::FILE*)>& read_output) {
  std::array<int, 2> pipe_fds{};
  if (pipe2(pipe_fds.data(), O_CLOEXEC) != 0)
    throw std::system_error(errno, std::generic_category());
  const auto [read_fd, write_fd] = pipe_fds;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, write_fd, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, stderr_fd < 0 ? write_fd : stderr_fd, STDERR_FILENO);
  std::vector<std::string> environment = MakeHeadlessEnvironment();
  pid_t child_pid = 0;
  const int spawn_error = posix_spawnp(&child_pid, arguments.at(0).c_str(), &actions, nullptr,
                                       ToArgv(arguments).data(), ToArgv(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  close(write_fd);
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> output(fdopen(read_fd, "r"), std::fclose);
  if (spawn_error != 0) {
    throw Error("cannot run the program '{}': {}", arguments[0],
                std::generic_category().message(spawn_error));
  }
  std::exception_ptr read_exception;
  try {
    const std::stop_callback on_stop(GetCurrentStopToken(), [&] { kill(child_pid, SIGKILL); });
    read_output(output.get());
  } catch (...) {
    read_exception = std::current_exception();
    kill(child_pid, SIGKILL);
  }
  output.reset();
  int status = 0;
  while (waitpid(child_pid, &status, 0) < 0 && errno == EINTR) {
  }
  ThrowIfCancelled();
  if (read_exception) std::rethrow_exception(read_exception);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

}  // namespace

int RunProgram(std::vector<std::string> arguments,
               const std::function<void(std::string_view)>& on_line) {
  return SpawnAndWait(arguments, /*stderr_fd=*/-1, [&](std::FILE* output) {
    std::string line;
    for (int character = 0; (character = std::fgetc(output)) != EOF;) {
      if (character == '\n') {
        on_line(std::exchange(line, {}));
      } else {
        line += static_cast<char>(character);
      }
    }
    if (!line.empty()) on_line(line);
  });
}

ProgramResult ReadProgramOutput(std::vector<std::string> arguments,
                                const std::function<void(std::FILE*)>& read_output) {
  constexpr off_t kMaxTailBytes = 2000;
  // A file, since a second pipe that is not drained would block the program.
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> errors(
      fdopen(memfd_create("stderr", MFD_CLOEXEC), "r"), std::fclose);
  if (!errors) throw std::system_error(errno, std::generic_category());
  const int stderr_fd = fileno(errors.get());
  ProgramResult result{SpawnAndWait(arguments, stderr_fd, read_output),
                       std::string(kMaxTailBytes, '\0')};
  const off_t offset = std::max<off_t>(0, lseek(stderr_fd, 0, SEEK_END) - kMaxTailBytes);
  result.stderr_tail.resize(
      std::max<ssize_t>(0, pread(stderr_fd, result.stderr_tail.data(), kMaxTailBytes, offset)));
  return result;
}

}  // namespace relievo
