// The entry points of nvrtc.h.
#include <cuda.h>
#include <nvrtc.h>

#include <algorithm>
#include <exception>
#include <span>

#include "nvrtc/program.h"

struct _nvrtcProgram : standin::Program {};

namespace {

template <class T>
nvrtcResult store(T* out, T value) {
  if (!out) return NVRTC_ERROR_INVALID_INPUT;
  *out = value;
  return NVRTC_SUCCESS;
}

nvrtcResult copy_out(char* out, const char* bytes, size_t size) {
  if (!out) return NVRTC_ERROR_INVALID_INPUT;
  std::copy_n(bytes, size, out);
  return NVRTC_SUCCESS;
}

// Headers become files, which must stay inside the scratch directory.
bool is_include_name(const char* name) {
  return name && *name && std::string_view(name).find("..") == std::string_view::npos;
}

}  // namespace

nvrtcResult nvrtcVersion(int* major, int* minor) {
  if (nvrtcResult error = store(major, CUDA_VERSION / 1000)) return error;
  return store(minor, CUDA_VERSION % 1000 / 10);
}

const char* nvrtcGetErrorString(nvrtcResult result) {
#define STANDIN_NAME(code) \
  case code:               \
    return #code
  switch (result) {
    STANDIN_NAME(NVRTC_SUCCESS);
    STANDIN_NAME(NVRTC_ERROR_INVALID_INPUT);
    STANDIN_NAME(NVRTC_ERROR_INVALID_PROGRAM);
    STANDIN_NAME(NVRTC_ERROR_INVALID_OPTION);
    STANDIN_NAME(NVRTC_ERROR_COMPILATION);
    STANDIN_NAME(NVRTC_ERROR_NO_NAME_EXPRESSIONS_AFTER_COMPILATION);
    STANDIN_NAME(NVRTC_ERROR_NO_LOWERED_NAMES_BEFORE_COMPILATION);
    STANDIN_NAME(NVRTC_ERROR_NAME_EXPRESSION_NOT_VALID);
    STANDIN_NAME(NVRTC_ERROR_INTERNAL_ERROR);
    default:
      return "NVRTC_ERROR unknown";
  }
}

nvrtcResult nvrtcGetNumSupportedArchs(int* count) {
  return store<int>(count, standin::kArchitectures.size());
}

nvrtcResult nvrtcGetSupportedArchs(int* architectures) {
  if (!architectures) return NVRTC_ERROR_INVALID_INPUT;
  std::ranges::copy(standin::kArchitectures, architectures);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram* out, const char* source, const char* name,
                               int header_count, const char* const* headers,
                               const char* const* include_names) {
  if (!out) return NVRTC_ERROR_INVALID_PROGRAM;
  if (!source || header_count < 0) return NVRTC_ERROR_INVALID_INPUT;
  if (header_count && !(headers && include_names)) return NVRTC_ERROR_INVALID_INPUT;
  _nvrtcProgram program;
  program.name = name && *name ? name : "default_program";
  program.source = source;
  for (int i = 0; i < header_count; ++i) {
    if (!headers[i] || !is_include_name(include_names[i])) return NVRTC_ERROR_INVALID_INPUT;
    program.headers.emplace(include_names[i], headers[i]);
  }
  *out = new _nvrtcProgram(std::move(program));
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram* program) {
  if (!program || !*program) return NVRTC_ERROR_INVALID_PROGRAM;
  delete *program;
  *program = nullptr;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcAddNameExpression(nvrtcProgram program, const char* const expression) {
  if (!program) return NVRTC_ERROR_INVALID_PROGRAM;
  if (!expression) return NVRTC_ERROR_INVALID_INPUT;
  if (program->compiled) return NVRTC_ERROR_NO_NAME_EXPRESSIONS_AFTER_COMPILATION;
  program->add_kernel(expression);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count, const char* const* given) {
  if (!program) return NVRTC_ERROR_INVALID_PROGRAM;
  if (count < 0 || (count && !given)) return NVRTC_ERROR_INVALID_INPUT;
  standin::Options options;
  for (const char* option : std::span(given, count)) {
    if (options.add(option)) continue;
    program->log = std::string("stand-in NVRTC: unsupported option ") + option;
    return NVRTC_ERROR_INVALID_OPTION;
  }
  try {
    return program->compile(options) ? NVRTC_SUCCESS : NVRTC_ERROR_COMPILATION;
  } catch (const std::exception& error) {
    program->log = std::string("stand-in NVRTC: ") + error.what();
    return NVRTC_ERROR_INTERNAL_ERROR;
  }
}

nvrtcResult nvrtcGetLoweredName(nvrtcProgram program, const char* const expression,
                                const char** lowered) {
  if (!program) return NVRTC_ERROR_INVALID_PROGRAM;
  if (!expression) return NVRTC_ERROR_INVALID_INPUT;
  if (!program->compiled) return NVRTC_ERROR_NO_LOWERED_NAMES_BEFORE_COMPILATION;
  auto found = program->lowered_names.find(expression);
  if (found == program->lowered_names.end()) return NVRTC_ERROR_NAME_EXPRESSION_NOT_VALID;
  return store(lowered, found->second.c_str());
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, size_t* size) {
  if (!program) return NVRTC_ERROR_INVALID_PROGRAM;
  return store(size, program->log.size() + 1);
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char* log) {
  if (!program) return NVRTC_ERROR_INVALID_PROGRAM;
  return copy_out(log, program->log.c_str(), program->log.size() + 1);
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t* size) {
  if (!program) return NVRTC_ERROR_INVALID_PROGRAM;
  return store(size, program->cubin.size());
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char* cubin) {
  if (!program) return NVRTC_ERROR_INVALID_PROGRAM;
  return copy_out(cubin, program->cubin.data(), program->cubin.size());
}
