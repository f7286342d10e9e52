// The custom call through which XLA runs a job.
#pragma once

#include "tensor.hh"

namespace batchlas::python {

void bind_xla(nb::module_& module);

}  // namespace batchlas::python
