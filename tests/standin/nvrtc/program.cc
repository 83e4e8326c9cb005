#include "nvrtc/program.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <sstream>
#include <vector>

#include "common/cubin.h"
#include "common/scratch.h"

#define STANDIN_EMBED(symbol, file)                                                     \
  asm(".pushsection .rodata\n" #symbol ": .incbin \"" file "\"\n.byte 0\n.popsection"); \
  extern "C" __attribute__((visibility("hidden"))) const char symbol[]

STANDIN_EMBED(kPreludeText, "nvrtc/prelude.h");
STANDIN_EMBED(kKernelAbiText, "common/kernel_abi.h");

namespace standin {
namespace {

constexpr char kHostFlags[] =
    "-shared -fPIC -pipe -w -nostdinc -nostdlib -fvisibility=hidden "
    // The cheapest level at which g++ both inlines and contracts.
    "-O1 -fexpensive-optimizations "
    "-fno-exceptions -fno-rtti -fno-asynchronous-unwind-tables -fno-stack-protector "
    "-fno-math-errno -fno-strict-aliasing "
    // A misaligned access becomes SIGILL, which the driver catches.
    "-fsanitize=alignment -fsanitize-undefined-trap-on-error";

std::vector<std::string> compiler_command(const Options& options) {
  const char* chosen = std::getenv("CXX");
  std::istringstream words(std::string(chosen && *chosen ? chosen : "c++") + " " + kHostFlags);
  std::vector<std::string> command;
  for (std::string word; words >> word;) command.push_back(word);
  if (__builtin_cpu_supports("fma")) command.push_back("-mfma");
  command.push_back(options.contracts ? "-ffp-contract=fast" : "-ffp-contract=off");
  command.insert(command.end(), options.host_flags.begin(), options.host_flags.end());
  return command;
}

bool succeeds(std::vector<std::string> command, const std::string& log_file) {
  std::vector<char*> argv;
  for (std::string& word : command) argv.push_back(word.data());
  argv.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log_file.c_str(), O_WRONLY | O_CREAT,
                                   0600);
  pid_t child;
  int error = posix_spawnp(&child, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error) throw std::runtime_error("cannot run " + command[0] + "; set CXX to a C++ compiler");

  int status = -1;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  return status == 0;
}

std::string translation_unit(const Program& program) {
  std::ostringstream text;
  text << "#include <standin/prelude.h>\n#line 1 \"" << program.name << "\"\n"
       << program.source << "\n#line 1 \"name expressions\"\n";
  for (const auto& [expression, lowered] : program.lowered_names) {
    text << "extern \"C\" STANDIN_EXPORT constexpr standin::Kernel " << lowered
         << " = standin::describe<(" << expression << ")>(R\"name(" << expression << ")name\");\n";
  }
  return text.str();
}

}  // namespace

void Program::add_kernel(const std::string& name_expression) {
  lowered_names[name_expression] = "standin_kernel_" + std::to_string(fnv1a(name_expression));
}

bool Program::compile(const Options& options) {
  Scratch scratch;
  scratch.write("include/standin/prelude.h", kPreludeText);
  scratch.write("include/standin/common/kernel_abi.h", kKernelAbiText);
  for (const auto& [include_name, text] : headers) scratch.write("include/" + include_name, text);

  std::vector<std::string> command = compiler_command(options);
  command.insert(command.end(), {"-I" + scratch.path("include"), "-o", scratch.path("program.so"),
                                 scratch.write("program.cc", translation_unit(*this))});
  compiled = succeeds(command, scratch.path("log"));
  log = scratch.read("log");
  if (compiled && options.makes_cubin) {
    cubin = Cubin{options.architecture, scratch.read("program.so")}.serialize();
  }
  return compiled;
}

}  // namespace standin
