#include "python/module/cuda.h"

#include "cuda/cublas.h"
#include "cuda/functions.h"
#include "cuda/launch.h"
#include "cuda/retention.h"
#include "cuda/storage.h"
#include "python/calls/casters.h"

namespace opweave::python {
namespace {

cuda::Binary compile(const std::string& source, const std::string& expression, int architecture) {
  const py::gil_scoped_acquire gil;
  const py::object cached = py::module_::import("opweave._jit.cache").attr("cached_binary");
  auto [cubin, symbol] =
      cached(source, expression, architecture).cast<std::pair<std::string, std::string>>();
  return {std::move(cubin), std::move(symbol)};
}

void* open_cublas() {
  const py::gil_scoped_acquire gil;
  const py::object library = py::module_::import("opweave._jit.libraries").attr("cublas")();
  return reinterpret_cast<void*>(library.attr("_handle").cast<uintptr_t>());
}

Device existing(Device device) {
  cuda::context_of(device);
  return device;
}

std::vector<py::str> devices_in_use() {
  std::vector<py::str> names;
  for (int index = 0; index < Device::kMostDevices; ++index) {
    if (cuda::is_in_use(Device::cuda(index))) names.push_back(to_python(Device::cuda(index)));
  }
  return names;
}

}  // namespace

void bind_cuda(py::module_& module) {
  cuda::set_compiler(compile);
  cuda::cublas::set_opener(open_cublas);
  module.def("_cuda_device", [](Device device) { return to_python(existing(device)); });
  module.def("_cuda_device_count", cuda::device_count);
  module.def("_cuda_devices_in_use", devices_in_use);
  module.def("_cuda_device_name", cuda::device_name);
  module.def("_cuda_create_stream",
             [](Device device) { return cuda::create_stream(device).handle; });
  module.def("_cuda_set_stream", [](Device device, uintptr_t handle) {
    cuda::set_current_stream({existing(device), handle});
  });
  module.def("_cuda_swap_large_call", [](int64_t size) { return cuda::large_call.exchange(size); });
  module.def("_cuda_empty_cache", cuda::empty_cache);
  module.def("_cuda_synchronize", [](Device device) { cuda::synchronize(device); });
  module.def("_cuda_synchronize_stream", [](Device device, uintptr_t handle) {
    cuda::synchronize(cuda::Stream{device, handle});
  });
}

}  // namespace opweave::python
