#include <string>

#include "batchlas/errors.hh"
#include "batchlas/version.hh"
#include "c/handles.hh"

namespace batchlas::c {
namespace {

thread_local std::string last_error;

batchlas_status failed(batchlas_status status, const char* message) noexcept try {
  last_error = message;
  return status;
} catch (const std::bad_alloc&) {
  last_error = "out of memory";  // Any string has room for this.
  return BATCHLAS_OUT_OF_MEMORY;
}

batchlas_status create_queue(const char* device, const QueueOptions& options, batchlas_queue* queue) {
  return guarded([&] {
    pointee("queue_create", "queue", queue) = nullptr;
    *queue = new batchlas_queue_state{Queue(device == nullptr ? Device::default_device() : Device(device), options)};
  });
}

}  // namespace

batchlas_status status_of_exception() noexcept {
  try {
    throw;
  } catch (const std::invalid_argument& error) {
    return failed(BATCHLAS_INVALID_ARGUMENT, error.what());
  } catch (const NoRouteError& error) {
    return failed(BATCHLAS_NO_ROUTE, error.what());
  } catch (const std::bad_alloc& error) {
    return failed(BATCHLAS_OUT_OF_MEMORY, error.what());
  } catch (const DeviceError& error) {
    return failed(BATCHLAS_DEVICE_ERROR, error.what());
  } catch (const std::exception& error) {
    return failed(BATCHLAS_INTERNAL_ERROR, error.what());
  } catch (...) {
    return failed(BATCHLAS_INTERNAL_ERROR, "an exception of an unknown type");
  }
}

}  // namespace batchlas::c

using batchlas::c::guarded;
using batchlas::c::pointee;

const char* batchlas_last_error() { return batchlas::c::last_error.c_str(); }

const char* batchlas_version() { return batchlas::version; }

batchlas_status batchlas_queue_create(const char* device, batchlas_queue* queue) {
  return batchlas::c::create_queue(device, {}, queue);
}

batchlas_status batchlas_queue_create_on_stream(const char* device, void* stream, batchlas_queue* queue) {
  return batchlas::c::create_queue(device, {.stream = stream}, queue);
}

batchlas_status batchlas_queue_wait(batchlas_queue queue) {
  return guarded([&] { pointee("queue_wait", "queue", queue).queue.wait(); });
}

batchlas_status batchlas_queue_destroy(batchlas_queue queue) {
  return guarded([&] { delete queue; });
}

batchlas_status batchlas_csr_destroy(batchlas_csr a) {
  return guarded([&] { delete a; });
}

batchlas_status batchlas_ilu_destroy(batchlas_ilu factors) {
  return guarded([&] { delete factors; });
}

batchlas_status batchlas_allocate(batchlas_queue queue, size_t bytes, void** memory) {
  return guarded([&] {
    pointee("allocate", "memory", memory) = nullptr;
    batchlas::Allocation allocation(pointee("allocate", "queue", queue).queue, bytes);
    void* const data = allocation.data();
    if (data != nullptr) queue->allocations.emplace(data, std::move(allocation));
    *memory = data;
  });
}

batchlas_status batchlas_free(batchlas_queue queue, void* memory) {
  return guarded([&] {
    if (pointee("free", "queue", queue).allocations.erase(memory) == 0 && memory != nullptr)
      batchlas::runtime::reject("free: the memory is not from batchlas_allocate on this queue, or is already free");
  });
}

batchlas_status batchlas_copy(batchlas_queue queue, void* to, const void* from, size_t bytes) {
  return guarded([&] {
    const batchlas::Queue& on = pointee("copy", "queue", queue).queue;
    if (bytes > 0 && (to == nullptr || from == nullptr)) batchlas::runtime::reject("copy: a pointer is null");
    on.copy_bytes(to, from, bytes);
    on.wait();
  });
}
