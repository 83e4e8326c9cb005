// A temporary directory, since compilers and dlopen want files.
#pragma once

#include <stdlib.h>

#include <filesystem>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>

namespace standin {

inline void write_file(const std::filesystem::path& file, std::string_view contents) {
  std::filesystem::create_directories(file.parent_path());
  if (!(std::ofstream(file, std::ios::binary) << contents << std::flush)) {
    throw std::runtime_error("cannot write " + file.string());
  }
}

class Scratch {
 public:
  Scratch() : root_(std::filesystem::temp_directory_path() / "standin-XXXXXX") {
    if (!mkdtemp(root_.data())) throw std::runtime_error("cannot create " + root_);
  }
  Scratch(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(root_, ignored);
  }

  std::string path(const std::string& name) const { return root_ + "/" + name; }

  std::string write(const std::string& name, std::string_view contents) const {
    write_file(path(name), contents);
    return path(name);
  }

  std::string read(const std::string& name) const {
    std::ostringstream contents;
    contents << std::ifstream(path(name), std::ios::binary).rdbuf();
    return contents.str();
  }

 private:
  std::string root_;
};

}  // namespace standin
