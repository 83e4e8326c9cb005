// A program, and its compilation by the host compiler.
#pragma once

#include <map>
#include <string>

#include "nvrtc/options.h"

namespace standin {

struct Program {
  std::string name;
  std::string source;
  std::map<std::string, std::string> headers;        // By include name.
  std::map<std::string, std::string> lowered_names;  // By name expression.
  bool compiled = false;
  std::string log;
  std::string cubin;

  void add_kernel(const std::string& name_expression);
  bool compile(const Options& options);
};

}  // namespace standin
