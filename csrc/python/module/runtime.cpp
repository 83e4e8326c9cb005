// Sets up the parts of the module that are not ops.
#include "cpu/fetching.h"
#include "cpu/isa.h"
#include "cpu/threads.h"
#include "python/calls/binding.h"
#include "python/calls/gil.h"
#include "python/exchange/frameworks.h"
#include "python/module/blas.h"
#include "python/module/cuda.h"
#include "python/packs/gradients.h"
#include "python/packs/packs.h"
#include "python/packs/xla.h"

namespace opweave::python {
namespace {

py::dict runtime_info() {
  using namespace py::literals;
  py::list available;
  for (cpu::Isa isa : cpu::available_isas()) available.append(cpu::name_of(isa));
  const CacheState cache = cache_state();
  return py::dict("isa"_a = cpu::name_of(cpu::current_isa()), "available_isas"_a = available,
                  "threads"_a = cpu::max_threads(), "cached_bytes"_a = cache.cached_bytes,
                  "cache_cap_bytes"_a = cache.cap_bytes);
}

uint64_t bits_of(py::handle given) {
  Seed seed;
  if (!read(given, seed)) {
    fail(Error::Kind::type, "a seed must be ", kExpected<Seed>, ", not ", type_name(given));
  }
  return seed.value();
}

}  // namespace

void bind_runtime(py::module_& module, std::vector<PyType_Slot> operators) {
  runtime_info();  // Reads the environment, so that a bad setting fails the import.
  register_errors();
  load_numpy();
  locate_blas();
  release_gil_while_blocking();

  module.attr("__all__") = py::list(py::make_tuple("Tensor"));
  bind_tensor(module, std::move(operators));
  module.def("_runtime_info", runtime_info);
  module.def("_free_cached_memory", free_cached_memory);
  module.def("_select_isa", cpu::select_isa);
  module.def("_swap_fetches_ahead", cpu::swap_fetches_ahead);
  module.def("_next_seed", next_seed);
  module.def("_seed_bits", [](py::handle seed) { return static_cast<int64_t>(bits_of(seed)); });
  module.def("_seed", [](py::handle seed) {
    seed_generator(seed.is_none() ? std::nullopt : std::optional(bits_of(seed)));
  });
  bind_cuda(module);
  bind_frameworks(module);
  bind_gradients(module);
  bind_packs(module);
  bind_xla(module);
}

}  // namespace opweave::python
